# The default settings of your cluster. To change some, put those keys in a file site.yaml in the folder that you run
# from, or in the file that the environment variable ICLDYN_SITE names.

# Where jobs go. Null leaves the choice to SLURM.
account: null
gpu_partition: null # one partition, or a list of those that a job may start in
cpu_partition: null # the same, for jobs with no GPU
qos: null
cpu_qos: null # for jobs with no GPU; null means the same as qos
constraint: null # for jobs with a GPU, such as a100|h100
cpu_constraint: null # for jobs with no GPU

# How jobs ask for N GPUs.
gpu_model: null # such as a100 or a100-80gb
gres: false # false uses --gpus=N, and true uses --gres=gpu:N. A name such as gpu:a100 gives --gres=gpu:a100:N
sbatch_args: [] # any other options of sbatch, for every job, such as [--exclude=node7]

# How jobs are sized.
gpu_memory_gb: null # of one GPU; null takes what icldyn check found, or else what SLURM's names suggest, or else 40
gpus_per_node: null # null asks SLURM
gpu_tflops: null # sustained, for estimates of time; null takes what icldyn check measured, or else an H100's 730
cpus: 4 # for each job that runs a language model
max_minutes: null # the most that a job asks for; null takes a day, or the limit of the partitions and the QOS if less

status_command: null # how jobs are followed: sacct or squeue; null takes sacct if the cluster has accounting
