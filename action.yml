name: fusejail
description: Runs a command that sees only its project, and fails if it reaches for anything else
branding:
  icon: shield
  color: gray-dark

inputs:
  run:
    description: The command, as a bash script. All of it runs inside the jail.
    required: true
  working-directory:
    description: Where the command starts.
    default: .
  project:
    description: The folder that it may change. By default, the working directory.
  policy:
    description: A policy file.
  read:
    description: More paths that it may read, one a line.
  write:
    description: More paths that it may change, one a line.
  env:
    description: Names of variables to pass although they look secret, one a line.
  download-host:
    description: More hosts that it may download from, one a line.
  allow-host:
    description: Hosts that it may send anything to, one a line.
  token:
    description: Variables that it may use without seeing them, as NAME=HOST, one a line.
  package:
    description: A .deb to install. By default, that of the action's tag, or else a build of its source.

outputs:
  log:
    description: A file with the run's log as JSON lines. Empty if no run started.
    value: ${{ steps.run.outputs.log }}

runs:
  using: composite
  steps:
    - name: Install fusejail
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        INPUT_PACKAGE: ${{ inputs.package }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/install"'
    - name: Run the command
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_RUN: ${{ inputs.run }}
        INPUT_PROJECT: ${{ inputs.project }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_READ: ${{ inputs.read }}
        INPUT_WRITE: ${{ inputs.write }}
        INPUT_ENV: ${{ inputs.env }}
        INPUT_DOWNLOAD_HOST: ${{ inputs.download-host }}
        INPUT_ALLOW_HOST: ${{ inputs.allow-host }}
        INPUT_TOKEN: ${{ inputs.token }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/run"'
