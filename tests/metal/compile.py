"""The stand-in's compiler: checks MSL from standard input, and builds each kernel for the host.

It prints the folder that has a module for each kernel, or prints the errors and exits with 1.
"""

import hashlib
import os
import re
import sys

HERE = os.path.dirname(os.path.abspath(__file__))
CLANG = [
    *("clang", "-x", "clcpp", "-cl-std=clc++2021", "-cl-no-stdinc", "-w", f"-I{HERE}"),
    *("-Xclang", "-cl-ext=-all,+cl_khr_fp16,+__opencl_c_generic_address_space"),
]
BUILD = [
    *("-O1", "-mf16c", "-fPIC", "-fno-strict-aliasing", "-ffunction-sections", "-fdata-sections"),
    *("-fsanitize=alignment,array-bounds", "-fsanitize-trap=all"),
]
POSITIONS = {"thread": -1, "group": -2, "grid": -3}
POSITION_TYPES = ("uint", "u32", "unsigned int", "uint2", "uint3")
SLOTS = 31

# What clang's OpenCL allows and Metal does not. clang needs its generic address space to copy
# structs, but Metal has none to point into.
FORBIDDEN = {
    "__generic": "a pointer or reference must name its address space",
    "long long": "'long long' is not supported in Metal",
}


class CompileError(Exception):
    pass


def run(command, source=""):
    import subprocess  # a cached kernel is found in less time than this takes

    result = subprocess.run(command, input=source, capture_output=True, text=True)
    if result.returncode != 0:
        raise CompileError(result.stderr.replace("<stdin>", "program_source"))
    return result.stdout


def describe(parameter, place):
    """The slot or position, the least size, and whether it is written, as in stand_in.h."""
    if "[[" not in parameter:
        parameter += f' [[clang::annotate("buffer {place}")]]'
    found = re.fullmatch(r'(.*?)\w+ \[\[clang::annotate\("(\w+) ?(.*)"\)\]\]', parameter)
    if found and found[2] in POSITIONS and found[1].strip() in POSITION_TYPES:
        return POSITIONS[found[2]], f"sizeof({found[1]})", 0
    bound = found and re.fullmatch(r"(const )?__global_(?:device|host) (.*) [*&]", found[1])
    if not bound or found[2] != "buffer":
        raise CompileError(f"error: invalid type or attribute for the parameter '{parameter}'")
    if not 0 <= int(found[3]) < SLOTS:
        raise CompileError(f"error: 'buffer' attribute {found[3]} is out of bounds")
    return int(found[3]), f"sizeof({bound[2]})", int(not bound[1])


def reflect(printed):
    """Each kernel's name, and a definition that tells the stand-in about it."""
    kernels = re.findall(r"^void (\w+)\((.*?)\)( \[\[[^{]*\]\])? kernel \{", printed, re.MULTILINE)
    for name, parameters, attribute in kernels:
        rows = [describe(each, place) for place, each in enumerate(parameters.split(", "))]
        if len({slot for slot, _, _ in rows}) < len(rows):
            raise CompileError(f"error: {name} uses one slot twice")
        limit = re.search(r'"threads (.*)"', attribute)
        numbers = [limit[1] if limit else 1024, len(rows), *(n for row in rows for n in row)]
        values = ", ".join(map(str, numbers))
        yield name, f'extern "C" __constant long {name}_reflection[] = {{{values}}};\n'


def build(source, folder):
    printed = run([*CLANG, "-fsyntax-only", "-Xclang", "-ast-print", "-"], source)
    for line in printed.splitlines():
        for words, message in FORBIDDEN.items():
            if words in line:
                raise CompileError(f"error: {message}:\n{line}")
    kernels = dict(reflect(printed))
    whole = f"{source}\n{''.join(kernels.values())}"
    for name in kernels:
        # Whatever the other kernels alone use is dropped, their threadgroup memory included.
        with open(f"{folder}/exports", "w") as exports:
            exports.write(f"{{ global: {name}; {name}_reflection; local: *; }};")
        link = ["-shared", "-nostdlib", "-Wl,--gc-sections", "-Xlinker", "--version-script"]
        link += ["-Xlinker", exports.name, "-lm", "-lc"]
        run([*CLANG, *BUILD, "-", "-o", f"{folder}/{name}.so", *link], whole)


def folder_for(source):
    """Several processes may build the same source at once. The first to finish wins."""
    digest = hashlib.sha256(source.encode())
    for name in ("compile.py", "metal_stdlib"):
        with open(f"{HERE}/{name}", "rb") as file:
            digest.update(file.read())
    folder = f"{os.environ['STAND_IN_CACHE']}/{digest.hexdigest()[:24]}"
    if not os.path.isdir(folder):
        import shutil

        draft = f"{folder}.{os.getpid()}"
        os.makedirs(draft)
        try:
            build(source, draft)
            os.rename(draft, folder)
        except OSError:
            if not os.path.isdir(folder):
                raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return folder


if __name__ == "__main__":
    os.environ.pop("LD_PRELOAD", None)
    try:
        sys.stdout.write(folder_for(sys.stdin.buffer.read().decode()))
    except CompileError as error:
        sys.stdout.write(str(error))
        sys.exit(1)
