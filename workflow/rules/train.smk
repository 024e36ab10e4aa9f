# Four rules with one command: runs and tuning trials, and backbones, each with a GPU and without one.
# Short runs go through the first two in batches, with their trials and backbones.
# A site can thus send `train` and `pretrain` to its GPU partition.


rule train:
    input:
        by_key(lambda key: receipts(FLOW.inputs(key))),
    output:
        touch(receipt(STORE.root / "records/{key}.npz")),
    log:
        STORE.root / "logs/{key}.log",
    wildcard_constraints:
        key=models_among(FLOW.models(gpu=True)),
    conda:
        "../envs/bench.yaml"
    threads: PLAN.study.threads
    resources:
        gpu=1,
        mem_mb=memory(lambda key: FLOW.resources(key).mem_mb),
        runtime=minutes(lambda key: FLOW.resources(key).minutes),
    params:
        bench=BENCH,
        job=by_key(FLOW.arguments),
        device=device,
    shell:
        "{params.bench:q} job train {params.job:q} --device {params.device:q} > {log:q} 2>&1"


use rule train as train_on_cpu with:
    wildcard_constraints:
        key=models_among(FLOW.models(gpu=False)),
    resources:
        gpu=0,
        mem_mb=memory(lambda key: FLOW.resources(key).mem_mb),
        runtime=minutes(lambda key: FLOW.resources(key).minutes),


use rule train as pretrain with:
    output:
        touch(receipt(STORE.root / "factors/{key}.safetensors")),


use rule train as pretrain_on_cpu with:
    output:
        touch(receipt(STORE.root / "factors/{key}.safetensors")),
    wildcard_constraints:
        key=models_among(FLOW.models(gpu=False)),
    resources:
        gpu=0,
        mem_mb=memory(lambda key: FLOW.resources(key).mem_mb),
        runtime=minutes(lambda key: FLOW.resources(key).minutes),
