# shellcheck shell=bash disable=SC2154,SC2164
# Part of scripts/check-install: the scripts of action.yml, with the variables that a runner gives.
way "the GitHub Action"
mkdir -p "$home"/{temp,usr/bin,'shared files',github/owner/name/releases/download}
cp -R "$release" "$home/github/owner/name/releases/download/v$VERSION"
# Unpacks the package here, instead of installing it on the machine.
install /dev/stdin "$home/usr/bin/sudo" <<'END'
#!/bin/bash
[[ $* != *" install "* ]] || dpkg-deb --extract "${*: -1}" "$HOME"
END

# step SCRIPT VARIABLE=VALUE...
step() {
    : >"$home/page"
    as_user env PATH="$home/usr/bin:$path" CI=true RUNNER_TEMP="$home/temp" GITHUB_OUTPUT="$home/outputs" \
        GITHUB_STEP_SUMMARY="$home/page" GITHUB_SERVER_URL="file://$home/github" \
        "${@:2}" "$checkout/packaging/action/$1"
}

# ends_with STATUS TEXT VARIABLE=VALUE...: the step `run` does, and puts TEXT on the job's page.
ends_with() {
    local status=0
    : >"$home/outputs"
    step run "${@:3}" &>"$home/said" || status=$?
    [[ $status = "$1" && $(<"$home/page") = *"$2"* ]] || die "expected $1 and '$2', got $status: $(<"$home/said")"
}

tagged=(ACTION_REPOSITORY=owner/name "ACTION_REF=v$VERSION")
step install "${tagged[@]}"
truncate --size -1 "$home"/github/owner/name/releases/download/*/*.deb
! step install "${tagged[@]}" &>"$home/said" || die "a damaged download was installed"
grep -q 'did NOT match' "$home/said" || die "the checksum was not why: $(<"$home/said")"
step install "INPUT_PACKAGE=$package"

ends_with 0 '    fusejail: ' 'INPUT_RUN=create-vite . --template react-ts --no-interactive'
[ -s src/App.tsx ] || die "create-vite's files did not arrive"
grep -q App.tsx "$(sed -n 's/^log=//p' "$home/outputs")" || die "the log was not exported"

# shellcheck disable=SC2016
odd='$(touch ran) `touch ran`; "x'
mkdir "../$odd"
echo text >"../$odd/a"
echo text >"../shared files/a"
ends_with 0 '    fusejail: ' 'INPUT_RUN=cat ../*ran*/a ../shared*/a' "INPUT_READ=../$odd"$'\r\n\n'"../shared files"
[ ! -e ran ] || die "an input was run as code"
echo PASSWORD=canary >.env
ends_with 77 .env 'INPUT_RUN=cat .env || true'
ends_with 3 'status 3' 'INPUT_RUN=echo "# forged" >&2; exit 3'
! grep -q forged "$home/page" || die "the command wrote on the job's page"

# The network is guarded: a server of the host's is reached only once it is named.
coproc server { exec python3 -um http.server --bind 127.0.0.1 --directory "../shared files" 0 2>/dev/null; }
serving=$server_PID
trap 'kill "$serving"; rm -rf "$work"' EXIT
read -r _ _ _ _ _ port _ <&"${server[0]}"
fetch="INPUT_RUN=curl --disable --silent --output fetched http://localhost:$port/a || true"
ends_with 77 "localhost:$port" "$fetch"
[ ! -e fetched ] || die "a host that was not named was reached"
ends_with 0 '    fusejail: ' "$fetch" "INPUT_ALLOW_HOST=localhost:$port"
cmp fetched "../shared files/a"

# A project below the working directory, as in examples/ci.
ends_with 0 '    fusejail: ' INPUT_PROJECT=web 'INPUT_RUN=create-vite web --template react-ts --no-interactive'
grep -q web/src/App.tsx "$(sed -n 's/^log=//p' "$home/outputs")" || die "that project's log was not exported"

# Bad input starts no run, and so exports no log.
ends_with 125 'not a host' 'INPUT_RUN=touch ran' 'INPUT_ALLOW_HOST=--audit not a host'
[[ ! -e ran && ! -s $home/outputs ]] || die "a run was started, or an old log was exported"

# What the command prints is no order to the runner, and a file's name is no Markdown.
# shellcheck disable=SC2016
ends_with 77 '<img' 'INPUT_RUN=echo ::error::forged; touch "../shared files/$NAME" || true' \
    $'NAME=\n\r# forged <img src=x>' "INPUT_READ=../shared files"
! grep -vE '^(    |### fusejail: status 77$|$)' "$home/page" || die "text left the page's block of code"
pause=$(sed -n '1s/^::stop-commands:://p' "$home/said")
[[ $(<"$home/said") = *::error::forged*$'\n'"::$pause::" ]] || die "the runner would obey the command"

# The files by which a step sets the variables and outputs of later ones are out of its reach.
# shellcheck disable=SC2016
ends_with 77 outputs 'INPUT_RUN=echo forged=1 >>"$GITHUB_OUTPUT" || true'
! grep -q forged "$home/outputs" || die "the command set an output"
