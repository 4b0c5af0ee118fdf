# For `snakemake --sdm conda`: the same lock as the plain virtual environment.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - -r requirements.lock
