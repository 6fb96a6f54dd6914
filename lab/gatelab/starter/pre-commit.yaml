- repo: local
  hooks:
    - id: gatelab
      name: gatelab
      entry: "<COMMAND>"
      language: system
      pass_filenames: false
      always_run: true
      verbose: true
      stages: [pre-commit]
