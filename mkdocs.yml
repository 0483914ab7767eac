site_name: hetero
site_dir: build/site
use_directory_urls: false
# This adds the README as the first page, its table of pages as the navigation, and the reference.
hooks: [tools/manual.py]
watch: [README.md]
extra_css: [site.css]
not_in_nav: |
  /figures/
  /files/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2

markdown_extensions:
  - tables
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search:
      separator: '[\s\-.,:()\[\]=/]+'
  - mkdocstrings:
      handlers:
        python:
          paths: [., kernels, apps]
          options:
            heading_level: 2
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            show_if_no_docstring: true
            show_attribute_values: false
            inherited_members: true
            members_order: source
            group_by_category: false
            show_labels: false
            filters: ["!^_"]
            docstring_section_style: list
            docstring_options: { ignore_init_summary: true }
