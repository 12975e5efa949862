name:
  default: demo
_tasks:
  - git init -q && git add -A && git commit -qm Start
