# Your cluster. Null leaves the choice to SLURM. A site.yaml in the folder you run from, or the file that the
# environment variable ICLDYN_SITE names, overrides this one key by key.
account: null
gpu_partition: null
cpu_partition: null
gpu_model: null # such as a100
gpu_memory_gb: 40 # of one GPU; decides how many a model is spread over
gpus_per_node: 8
gpu_tflops: 60 # sustained, for estimates of time
cpus: 4 # for an extraction job
max_minutes: null # the longest job; null asks sinfo
status_command: null # sacct or squeue; null is sacct where accounting is on
