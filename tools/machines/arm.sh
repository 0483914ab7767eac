#!/usr/bin/env bash
# aarch64 Linux under QEMU: the generator's digest, then the kit. Arguments go to `conformance`.
# If the first is `fuzz`, random kernels run instead, and the others go to `tests.fuzz`.
. "$(dirname "$0")/common.sh"
sh .ci/install-packages qemu-user-static
cd "$WORK"

if [ ! -e root/installed ]; then
    mkdir -p apt/lists/partial apt/cache/archives/partial root
    touch apt/status
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64 -o Debug::NoLocking=1
        -o "Dir::Cache=$WORK/apt/cache" -o "Dir::State::Lists=$WORK/apt/lists"
        -o "Dir::State::Status=$WORK/apt/status")
    "${apt[@]}" update
    "${apt[@]}" install -y --download-only --no-install-recommends python3 libstdc++6 libgomp1
    for package in apt/cache/archives/*.deb; do dpkg -x "$package" root; done
    touch root/installed
fi

version=$(readlink root/usr/bin/python3)
rm -rf wheel hetero
"${PIP[@]}" wheel --no-deps --wheel-dir wheel "$ROOT"
for_arm=(--only-binary :all: --python-version "${version#python}" --no-warn-conflicts
    --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64
    --platform manylinux2014_aarch64)
if ! cmp -s "$ROOT/pyproject.toml" site/pyproject.toml; then
    rm -rf site
    "${PIP[@]}" install --target site "${for_arm[@]}" wheel/*.whl mpmath
    cp "$ROOT/pyproject.toml" site
fi
"${PIP[@]}" install --target hetero --no-deps wheel/*.whl

# Without binfmt_misc, a child process needs a `sys.executable` that starts QEMU again.
cat >python <<END
#!/bin/sh
export PYTHONPATH="$WORK/hetero:$WORK/site" PYTHONEXECUTABLE="$WORK/python" PYTHONHOME="$WORK/root/usr"
exec qemu-aarch64-static -cpu neoverse-n1 -L "$WORK/root" "$WORK/root/usr/bin/$version" "\$@"
END
chmod +x python

[ "$(./python -c 'import platform; print(platform.machine())')" = aarch64 ] || fail "This is no Arm."
if [ "${1:-}" = fuzz ]; then
    mkdir hetero/tests
    cp -r "$ROOT/tests/__init__.py" "$ROOT/tests/fuzz" hetero/tests
    cd "$ROOT"
    exec "$WORK/python" -P -m tests.fuzz lanes --patience 1800 "${@:2}"
fi
same_digest aarch64 ./python -P -m hetero "${GENERATOR[@]}" --device numba
./python -P -m hetero conformance numba --keep-going "$@"
