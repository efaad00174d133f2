# The pinned packages with Tesseract: conda env create -f envs/conda.yaml, then `pip install --no-deps .` inside it.
name: docxeval
channels:
  - conda-forge
dependencies:
  - python=3.12
  - tesseract=5.*
  - pip
  - pip:
      - -r requirements.txt
