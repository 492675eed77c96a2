name: admixlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pip
  # The libraries come from pyproject.toml, so that they are listed once.
  - pip:
      - --editable .[notebook,cluster]
