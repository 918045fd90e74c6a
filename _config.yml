title: choicebook
author: the choicebook developers

# The repository's public address, such as https://github.com/OWNER/choicebook. The publishing
# workflow fills it in. While it is empty, the pages show no Binder or source link.
repository:
  url: ""
  branch: main

only_build_toc_files: true
exclude_patterns: [_build, ".*"]

# `choicebook build` executes the chapters, because it also notices edits to the library.
execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [colon_fence, dollarmath]

html:
  use_multitoc_numbering: false
  home_page_in_navbar: true

sphinx:
  recursive_update: true
  config:
    # Jupyter Book's own list adds sphinx_thebe, whose script raises an error on every page.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_design
      - sphinx_book_theme
      - sphinx-mathjax-offline
      - sphinx.ext.autodoc
    autodoc_default_options:
      members: true
      member-order: bysource
      exclude-members: set_fit_request, set_score_request  # scikit-learn adds these
    autodoc_mock_imports: [torch, captum]  # the site builds without the `neural` extra
    autodoc_typehints: none
    autodoc_inherit_docstrings: false
    nitpick_ignore_regex: [["py:class", ".*"]]  # a named tuple shows its types regardless
    autodoc_preserve_defaults: true
    add_module_names: false
    default_role: code
    html_static_path: [book/_static]
    html_css_files: [book.css, outputs.css]
    html_js_files: [movable.js]
    html_context: {default_mode: auto}  # without this the theme logs an error on every page
    html_favicon: book/_static/favicon.svg
    myst_heading_anchors: 3
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    suppress_warnings: [mystnb.unknown_mime_type]  # claims carry JSON beside their table
    html_theme_options:
      navbar_persistent: []  # without this the theme's sidebar button is dead
      show_toc_level: 1
      logo: {text: choicebook}
