"""A package index on loopback, for pip, uv and npm."""

import base64
import hashlib
import io
import json
import os
import tarfile
import zipfile

from aiohttp import web

from bot.playground.server import LocalServer


class Index(LocalServer):
    def __init__(self):
        super().__init__()
        self.wheels, self.packages, self.files, self.asked = {}, {}, {}, []

    def variables(self, home):
        """The operator's settings, which lead here and nowhere else."""
        python = dict.fromkeys(("PIP_INDEX_URL", "UV_DEFAULT_INDEX"), f"{self.url}/simple")
        return {"HOME": str(home), "PIP_CONFIG_FILE": os.devnull, "npm_config_registry": f"{self.url}/npm/", **python}

    def add_wheel(self, name, version, code, requires=None):
        info = f"{name}-{version}.dist-info"
        needs = f"Requires-Dist: {requires}\n" if requires else ""
        with zipfile.ZipFile(data := io.BytesIO(), "w") as wheel:
            wheel.writestr(f"{name}.py", code)
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", f"{name}.py,,\n{info}/METADATA,,\n")
        self.files[file := f"{name}-{version}-py3-none-any.whl"] = data.getvalue()
        self.wheels.setdefault(name, []).append(file)

    def add_package(self, name, version, code):
        manifest, file = {"name": name, "version": version}, f"{name.replace('/', '-')}-{version}.tgz"
        with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
            for path, text in {"package.json": json.dumps(manifest), "index.js": code}.items():
                member = tarfile.TarInfo(f"package/{path}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        self.files[file] = data.getvalue()
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(data.getvalue()).digest()).decode()
        dist = {"tarball": f"{self.url}/files/{file}", "integrity": integrity}
        self.packages.setdefault(name, {})[version] = manifest | {"dist": dist}

    def locked(self, name, version):
        """Its entry in package-lock.json."""
        dist = self.packages[name][version]["dist"]
        return {"version": version, "resolved": dist["tarball"], "integrity": dist["integrity"]}

    def routes(self):
        return [web.get("/{kind}/{name:.+}", self._answer)]

    def describe(self):
        return "\n".join(self.asked)

    async def _answer(self, request):
        kind, name = request.match_info["kind"], request.match_info["name"].strip("/")
        self.asked.append(name)
        if kind == "simple" and name in self.wheels:
            links = "".join(f'<a href="/files/{file}">{file}</a>' for file in self.wheels[name])
            return web.Response(text=f"<!DOCTYPE html>{links}", content_type="text/html")
        if kind == "npm" and (versions := self.packages.get(name)):
            return web.json_response({"name": name, "versions": versions, "dist-tags": {"latest": [*versions][-1]}})
        return web.Response(body=self.files[name]) if name in self.files else web.Response(status=404)
