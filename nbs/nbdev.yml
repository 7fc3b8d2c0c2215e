project:
  output-dir: _docs

website:
  title: "rocshape"
  site-url: "/"
  description: "What the shape of a ROC curve says about a model"
  repo-branch: main
  repo-url: ""

format-links:
  - html
  - format: commonmark
    text: Markdown
