#!/usr/bin/env bash
# Intel's OpenCL compiler: the generator's digest, then the kit. Arguments go to `conformance`.
. "$(dirname "$0")/common.sh"

if [ ! -e "$WORK/vendors/intel.icd" ]; then
    "${PIP[@]}" install --ignore-installed --prefix "$WORK" intel-opencl-rt intel-cmplr-lib-rt
    mkdir -p "$WORK/vendors"
    echo "$WORK/lib/libintelocl.so" >"$WORK/vendors/intel.icd"
fi

intel=(env "OCL_ICD_VENDORS=$WORK/vendors" "LD_LIBRARY_PATH=$WORK/lib")
"${intel[@]}" "$BIN/python" -c 'import pyopencl as cl
(platform,) = cl.get_platforms()
assert "Intel" in platform.name, platform'
for spec in opencl:cpu opencl:cpu:work_items=true; do
    same_digest "Intel's $spec" "${intel[@]}" "$BIN/hetero" "${GENERATOR[@]}" --device $spec
done
"${intel[@]}" "$BIN/hetero" conformance opencl:cpu --keep-going "$@"
