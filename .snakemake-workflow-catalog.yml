usage:
  software-stack-deployment:
    conda: true
  report: true
  mandatory-flags:
    desc: No flag is needed, but the package must be installed beside Snakemake, with `pip install .` in the checkout.
    flags: ""
