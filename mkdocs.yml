site_name: facecore
site_dir: target/site
strict: true
theme: readthedocs
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - index.md
  - tutorial.md
  - Recognising people: [gallery.md, video.md, liveness.md, upkeep.md, strangers.md]
  - library.md
  - server.md
  - Coming from: [from-others.md, from-opencv.md]
  - Research: [evaluation.md, results.md]
  - Methods:
      - methods/elastic.md
      - methods/hybrid.md
      - methods/olgbp.md
      - methods/csgt-wmt.md
      - methods/glc-ksvd.md
      - methods/gradientface.md
      - methods/2dlpp.md
      - methods/baselines.md
  - Speed: [benchmarks.md, benchmarks-full.md]
  - Look-up: [reference.md, api.md, formats.md, architecture.md]
