site_name: tokensieve
site_description: Exact, fast constrained decoding for language models
use_directory_urls: false  # So that the site can be read from a folder.
strict: true
hooks: [scripts/site_hooks.py]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      primary: teal
    - media: "(prefers-color-scheme: dark)"
      primary: teal
      scheme: slate

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # GitHub's anchors, so that one link serves the site and the repository.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false
            docstring_section_style: list
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_source: false
            show_symbol_type_toc: true

nav:
  - Home: index.md
  - tutorial.md
  - Guides:
      - guides/graded-reader.md
      - guides/brand-safe-copy.md
      - guides/extraction.md
      - guides/tool-calls.md
      - guides/grammars.md
      - guides/serving.md
      - guides/running-locally.md
      - guides/tuning-a-style.md
  - Reference:
      - reference/python.md
      - reference/commands.md
      - reference/words-and-bans.md
      - reference/word-files.md
      - reference/prose.md
      - reference/grammars.md
      - reference/json-schema.md
      - reference/tools.md
      - reference/structural-tags.md
      - reference/sampler.md
      - reference/command-line.md
      - reference/transformers.md
      - reference/vllm.md
      - reference/sglang.md
      - reference/local.md
      - reference/style.md
      - reference/api.md
      - reference/limits.md
      - glossary.md
  - Explanations:
      - explanations/choosing.md
      - explanations/masks.md
      - explanations/exact-and-cautious.md
      - explanations/stepping-back.md
      - explanations/steering.md
      - performance.md
  - Contributing:
      - contributing.md
      - explanations/architecture.md
      - releasing.md
