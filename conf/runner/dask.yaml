_target_: pipelines.runners.dask.DaskRunner
kind: dask
address: null
