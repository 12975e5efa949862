"""Fills www/ with a registry for each ecosystem. Each has the package that a trial asks for.

packages.py FILES    FILES is the URL below which the indexes say that the files are
"""

import base64
import hashlib
import io
import json
import sys
import tarfile
import zipfile
from pathlib import Path

FILES = sys.argv[1]


def put(path, content):
    file = Path("www", path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())


def tar(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def npm(name, **more):
    manifest = {"name": name, "version": "1.0.0", **more}
    code = f"#!/usr/bin/env node\nconsole.log('this is {name}')"
    packed = tar({"package/package.json": json.dumps(manifest), "package/index.js": code})
    file = f"files/{name}/-/{name.split('/')[-1]}-1.0.0.tgz"
    put(file, packed)
    integrity = "sha512-" + base64.b64encode(hashlib.sha512(packed).digest()).decode()
    dist = {
        "tarball": f"{FILES}/{file}",
        "integrity": integrity,
        "shasum": hashlib.sha1(packed).hexdigest(),
    }
    versions, time = {"1.0.0": {**manifest, "dist": dist}}, {"1.0.0": "2020-01-01T00:00:00.000Z"}
    put(
        name,
        json.dumps(
            {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": versions, "time": time}
        ),
    )


def python():
    info, file = "six-1.0.dist-info", "six-1.0-py3-none-any.whl"
    files = {
        "six.py": "print('this is six')",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: six\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    put(f"files/{file}", zipped(files))
    put("simple/six/index.html", f'<!DOCTYPE html><a href="{FILES}/files/{file}">{file}</a>')


def cargo():
    manifest = '[package]\nname = "itoa"\nversion = "1.0.0"\n'
    packed = tar({"itoa-1.0.0/Cargo.toml": manifest, "itoa-1.0.0/src/lib.rs": ""})
    put("files/itoa/1.0.0/download", packed)
    put("config.json", json.dumps({"dl": f"{FILES}/files", "auth-required": "/private" in FILES}))
    entry = {"name": "itoa", "vers": "1.0.0", "deps": [], "features": {}}
    put("it/oa/itoa", json.dumps({**entry, "cksum": hashlib.sha256(packed).hexdigest()}))


def go():
    module = "github.com/google/uuid"
    put(f"{module}/@v/v1.6.0.info", json.dumps({"Version": "v1.6.0"}))
    put(f"{module}/@v/v1.6.0.mod", f"module {module}\n")
    put(f"{module}/@v/v1.6.0.zip", zipped({f"{module}@v1.6.0/go.mod": f"module {module}\n"}))


def maven():
    pom = """<project><modelVersion>4.0.0</modelVersion><groupId>org.sonatype.oss</groupId>
        <artifactId>oss-parent</artifactId><version>9</version><packaging>pom</packaging></project>"""
    file = "maven2/org/sonatype/oss/oss-parent/9/oss-parent-9.pom"
    put(file, pom)
    put(f"{file}.sha1", hashlib.sha1(pom.encode()).hexdigest())


npm("is-number")
npm("create-corp-app", bin="index.js")
python()
cargo()
go()
maven()
