# Compute nodes are often offline.
localrules:
    fetch,
    download,
    download_model,


rule fetch:
    """Download all that the study needs, and nothing else."""
    input:
        receipts(path for key in FLOW.datasets for path in FLOW.downloads(key)),


rule data:
    """Prepare the study's data sets, and train nothing."""
    input:
        receipts(map(STORE.dataset, FLOW.datasets.values())),


rule download:
    output:
        touch(receipt(STORE.root / "downloaded/{key}")),
    log:
        STORE.data_log("download", "{key}"),
    conda:
        "../envs/bench.yaml"
    params:
        bench=BENCH,
        spec=by_key(lambda key: FLOW.datasets[key].model_dump_json()),
        step="download",
    shell:
        "{params.bench:q} job on-dataset {params.step} {params.spec:q} 2>&1 | tee {log:q} >&2"


use rule download as download_model with:
    output:
        touch(receipt(STORE.root / "downloaded-model/{key}")),
    log:
        STORE.data_log("download-model", "{key}"),
    conda:
        "../envs/embeddings.yaml"
    params:
        step="download-model",


use rule download as embed with:
    input:
        by_key(lambda key: receipts(FLOW.downloads(key))),
    output:
        touch(receipt(STORE.root / "embedded/{key}")),
    log:
        STORE.data_log("embed", "{key}"),
    conda:
        "../envs/embeddings.yaml"
    threads: 8
    resources:
        mem_mb=memory(lambda key: FLOW.preparation_memory(FLOW.datasets[key])),
        runtime=minutes(lambda key: FLOW.embedding_minutes(FLOW.datasets[key])),
    params:
        step="embed",


rule prepare:
    input:
        by_key(lambda key: receipts(FLOW.data_inputs(key))),
    output:
        touch(receipt(STORE.root / "datasets/{key}.npz")),
    log:
        STORE.data_log("prepare", "{key}"),
    conda:
        # Stored embeddings are checked against their model before they are used.
        by_key(lambda key: "../envs/embeddings.yaml" if FLOW.datasets[key].config.embeddings else "../envs/bench.yaml")
    resources:
        mem_mb=memory(lambda key: FLOW.preparation_memory(FLOW.datasets[key])),
        runtime=minutes(lambda key: 30),
    params:
        bench=BENCH,
        spec=by_key(lambda key: FLOW.datasets[key].model_dump_json()),
    shell:
        "{params.bench:q} job on-dataset prepare {params.spec:q} > {log:q} 2>&1"


rule split:
    input:
        by_key(lambda key: receipts([STORE.dataset(FLOW.splits[key].dataset)])),
    output:
        touch(receipt(STORE.root / "splits/{key}.npz")),
    log:
        STORE.data_log("split", "{key}"),
    conda:
        "../envs/bench.yaml"
    resources:
        mem_mb=memory(lambda key: FLOW.data_memory(FLOW.splits[key].dataset)),
        runtime=minutes(lambda key: 10),
    params:
        bench=BENCH,
        spec=by_key(lambda key: FLOW.splits[key].model_dump_json()),
        step="split",
    shell:
        "{params.bench:q} job on-split {params.step} {params.spec:q} > {log:q} 2>&1"


use rule split as audit with:
    output:
        touch(receipt(STORE.root / "audits/{key}.npz")),
    log:
        STORE.data_log("audit", "{key}"),
    params:
        step="audit",
