# Your cluster. Null leaves the choice to SLURM. A site.yaml in the folder you run from, or the file that the
# environment variable ICLDYN_SITE names, overrides this one key by key.
account: null
gpu_partition: null # one, or a list of those that a job may start in
cpu_partition: null
qos: null
cpu_qos: null # for jobs with no GPU, if it is not qos
constraint: null # for jobs with a GPU, such as a100|h100
cpu_constraint: null
gpu_model: null # such as a100 or a100-80gb
gres: false # true asks with --gres=gpu:N and not --gpus=N; or give the name, such as gpu:a100, and the count is added
sbatch_args: [] # anything else, such as [--exclude=node7]
gpu_memory_gb: null # of one GPU; null is what icldyn check found, or else what SLURM's names tell, or else 40
gpus_per_node: null # null asks SLURM
gpu_tflops: null # sustained, for estimates of time; null is what icldyn check measured, or else an H100's 730
cpus: 4 # for an extraction job
max_minutes: null # the longest job; null asks SLURM for the limits of the partitions and the QOS
status_command: null # sacct or squeue; null is sacct where accounting is on
