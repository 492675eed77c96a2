name: admixlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14  # the newest Python often has no wheels yet for h5py and pgenlib
  - pip
  # The libraries come from pyproject.toml, so that they are listed once.
  - pip:
      - --editable .[notebook,cluster]
