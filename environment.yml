# For conda users and Binder: `conda env create -f environment.yml`, from this directory.
# pyproject.toml lists the dependencies. book/reference/installing.md says how to add torch.
name: choicebook
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.15
  - pip
  - pip:
      - "--only-binary=:all:"
      - -e .[formats,book,lab,cluster]
