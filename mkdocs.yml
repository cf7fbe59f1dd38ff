site_name: offload_nb
site_dir: build/site
use_directory_urls: false # so that the links also work from a folder, with no server
theme:
  name: readthedocs
  highlightjs: false # it would be fetched from the network
extra_css: [site.css]
exclude_docs: |
  *.py
  __pycache__/
validation: # --strict turns these warnings into errors
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Home: index.md
  - Start: [getting-started.md, install.md, ledger.md, views.md]
  - Guides:
      - host.md
      - processes.md
      - cuda.md
      - comparing.md
      - clusters.md
      - logs.md
      - ceilings.md
      - workgroups.md
      - sharing.md
      - Teaching the workshop: workshop.md
  - Reference:
      - magics.md
      - python.md
      - command-line.md
      - tables.md
      - findings.md
      - file-format.md
      - glossary.md
  - Background: [performance.md, internals.md, architecture.md]
