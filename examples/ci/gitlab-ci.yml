# Fails if the generator reaches for anything that it was not granted, and keeps the log either way.
# Add it to .gitlab-ci.yml, and set FUSEJAIL_IMAGE to an image built from fusejail's Containerfile.
#
# A job cannot ask for /dev/fuse itself: it needs a runner, here tagged `fuse`, whose containers get
# what docs/containers.md lists.
scaffold:
  image: $FUSEJAIL_IMAGE
  tags: [fuse]
  script:
    - fusejail doctor
    - >-
      fusejail run --strict --project app --
      npm create --yes vite@9 app -- --template react-ts --no-interactive
  after_script:
    - fusejail log --json >fusejail-log.jsonl
    - fusejail verify
  artifacts:
    when: always
    paths: [fusejail-log.jsonl]
