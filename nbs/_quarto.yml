# nbdev.yml, which nbdev writes, is not included: it describes a hosted site with Markdown copies of its pages.
project:
  type: website
  render: ["**/*.ipynb"]
  output-dir: _docs
  resources: [assets/*.js]
  post-render: python -m scripts.website.finishing

filters: [assets/links.lua]

format:
  html:
    theme: [default, assets/theme.scss]
    html-math-method: {method: katex, url: /assets/katex/}
    highlight-style: a11y
    include-in-header:
      text: |
        <script type="module" src="/assets/site.js"></script>
        <script type="module" src="/assets/explorers.js"></script>
    tbl-colwidths: false
    toc: true
    toc-depth: 2
    grid: {sidebar-width: 270px, body-width: 940px, margin-width: 220px}

website:
  title: rocshape
  description: What the shape of a ROC curve says about a model
  favicon: assets/icon.svg
  page-navigation: true
  search: true
  page-footer:
    center: >-
      [Apache License 2.0](/LICENSE.txt). The book retraces articles by
      [John Mount](https://github.com/WinVector/Examples/blob/bcd73fc4103debfd7dbbea2ab012a1763e8e5172/rebalance/ROC_shape.md) and
      [Martina Pugliese](https://github.com/martinapugliese/tales-science-data/blob/e7d6b803a3ec0928fb019e17988ffc64916a748e/machine-learning-model-assessment/diagnostics/the-roc-curve.md).
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - text: Start here
        href: index.ipynb
      - section: The book
        expanded: true
        contents: book/*.ipynb
      - section: Guides
        expanded: true
        contents:
          - guides/diagnose.ipynb
          - guides/field_guide.ipynb
          - guides/comparing.ipynb
          - guides/thresholds.ipynb
          - guides/diagnostic_study.ipynb
          - guides/validation.ipynb
          - guides/rare_events.ipynb
          - guides/classes.ipynb
          - guides/files.ipynb
          - guides/big_data.ipynb
          - guides/from_proc.ipynb
          - guides/methods.ipynb
          - guides/glossary.ipynb
      - section: Reference
        expanded: true
        contents: reference/*.ipynb
      - section: Library notebooks
        contents: lib/**/*.ipynb
