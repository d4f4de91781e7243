# SPDX-License-Identifier: GPL-2.0-or-later
"""A clone, the tarball and the Debian package each give a memlab that any user can run from any folder."""

import os
import pwd
import re
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest
from sources import clone, command, files_under

from support.paths import PROGRAMS, ROOT
from support.running import Process

# Packages are for the distribution's Valgrind and Python, whichever the rest of the suite uses.
DISTRIBUTION = {"PATH": "/usr/bin:/bin", "PKG_CONFIG_PATH": None, "PKG_CONFIG_LIBDIR": None, "PYTHON": None}
GENERATED = re.compile(r"configure|Makefile\.in|aclocal\.m4|config\.h\.in|build-aux/.*")


class Installed(NamedTuple):
    prefix: Path
    valgrind_lib: Path


def sh(folder, *words, **how):
    return command(folder, *words, **DISTRIBUTION | how)


@pytest.fixture(scope="module")
def public():
    """A folder that other users can enter, unlike pytest's."""
    umask = os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="memlab-") as name:
        os.chmod(name, 0o755)
        yield Path(name)
    os.umask(umask)


def install_and_remove(source, prefix):
    assert "Circular" not in sh(source, "make", "-j2").stderr
    assert "--recheck" not in sh(source, "make", "install").stdout, "sudo would run configure again"
    shutil.rmtree(source)
    return Installed(prefix, prefix / "libexec/memlab")


def configure(source, prefix, **env):
    quickly = ["--disable-x86", "--disable-dependency-tracking", "CFLAGS=-O0"]
    sh(source, "./configure", f"--prefix={prefix}", *quickly, **env)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory, public):
    source = clone(tmp_path_factory.mktemp("clone") / "memlab")
    sh(source, "./autogen.sh")
    configure(source, public / "clone")
    return source


@pytest.fixture(scope="module")
def tarball(checkout, tmp_path_factory):
    sh(checkout, "make", "dist")
    [made] = checkout.glob("memlab-*.tar.gz")
    return Path(shutil.move(made, tmp_path_factory.mktemp("dist")))


def unpack(tarball, folder):
    sh(folder, "tar", "-xf", tarball)
    return folder / tarball.name.removesuffix(".tar.gz")


@pytest.fixture(scope="module")
def package(tarball, tmp_path_factory):
    source = unpack(tarball, tmp_path_factory.mktemp("debian"))
    quickly = {"DEB_BUILD_OPTIONS": "parallel=2", "DEB_CFLAGS_SET": "-O0"}
    sh(source, "dpkg-buildpackage", "--no-sign", "--build=binary", **quickly)
    shutil.rmtree(source)
    [made] = source.parent.glob("*.deb")
    return made


@pytest.fixture(scope="module")
def from_clone(checkout, tarball, public):  # the tarball is made first, while there is a checkout
    return install_and_remove(checkout, public / "clone")


@pytest.fixture(scope="module")
def from_tarball(tarball, tmp_path_factory, public):
    source = unpack(tarball, tmp_path_factory.mktemp("tarball"))
    # A tarball must build where there is no autoconf or automake.
    missing = dict.fromkeys(["ACLOCAL", "AUTOCONF", "AUTOHEADER", "AUTOMAKE"], "false")
    configure(source, public / "tarball", **missing)
    return install_and_remove(source, public / "tarball")


@pytest.fixture(scope="module")
def from_package(package, public):
    """Unpacked beside links to Valgrind's files, with the launcher's paths moved: a test may not install."""
    usr = public / "package/usr"
    sh(public, "dpkg-deb", "--extract", package, usr.parent)
    for path in Path("/usr/libexec/valgrind").iterdir():
        if "memlab" not in path.name:
            (usr / "libexec/valgrind" / path.name).symlink_to(path)
    launcher = usr / "bin/memlab"
    launcher.write_text(re.sub(r"/usr(/\w+/memlab)\b", rf"{usr}\1", launcher.read_text()))
    return Installed(usr, usr / "libexec/valgrind")


@pytest.fixture(params=["clone", "tarball", "package"])
def installed(request):
    return request.getfixturevalue(f"from_{request.param}")


@pytest.fixture
def as_user(installed, public):
    """Runs commands in a new folder, with none of the suite's environment, and not as root."""
    folder = Path(tempfile.mkdtemp(prefix="any folder ", dir=public))
    identity = {}
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        identity = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    shutil.copyfile(PROGRAMS / "install/first_use.c", folder / "app.c")

    def run(*words, **env):
        # In /tmp, another user's killed Valgrind may have left files under the pid that this one gets.
        env = {"PATH": f"{installed.prefix}/bin:/usr/bin:/bin", "HOME": folder, "TMPDIR": folder, **env}
        done = Process(words, folder, {key: str(value) for key, value in env.items()}, **identity).finish()
        assert done.status == 0, done.stdout + done.stderr
        return done

    return run


def test_any_user_can_use_every_installed_part(installed, as_user):
    assert as_user("id", "-u").stdout != "0\n"
    as_user("gcc", "-g", f"-I{installed.prefix}/include", "app.c", "-o", "app")

    run = as_user("valgrind", "--tool=memlab", "--track=cuda", "./app", VALGRIND_LIB=installed.valgrind_lib)
    assert run.stdout == "under memlab: 1\n"
    [leak] = run.log.records
    assert (leak.bytes, leak.functions) == (1337, ["calloc", "forget_block", "main"])
    assert "HEAP SUMMARY (cuda)" in run.stderr

    profile = run.file("memlab.out")
    assert "forget_block" in as_user("memlab", "report", profile).stdout
    as_user("memlab", "html", profile, "-o", "app.html")
    assert "</html>" in (run.folder / "app.html").read_text()
    again = as_user("memlab", "run", "--", "./app")
    assert "forget_block" in again.stdout + again.stderr
    assert "memlab report" in as_user("man", "-M", installed.prefix / "share/man", "memlab").stdout


def test_tarball_has_every_source_file_and_nothing_else(tarball, tmp_path):
    shipped = {str(path) for path in files_under(unpack(tarball, tmp_path))}
    checkout = clone(tmp_path / "clone")
    cloned = set(command(checkout, "git", "ls-files", "-z").stdout.split("\0")[:-1])
    assert {name for name in shipped if not GENERATED.fullmatch(name)} <= cloned
    if (ROOT / ".git").exists():  # a developer's stray files need not be shipped
        cloned &= set(command(ROOT, "git", "ls-files", "-z").stdout.split("\0"))
    assert "memlab/valgrind/main.c" in cloned
    assert cloned - shipped == set()


def field(package, name):
    return sh(package.parent, "dpkg-deb", "--field", package, name).stdout.strip()


def test_package_has_the_version_of_the_sources(package, tarball):
    assert tarball.name == f"memlab-{field(package, 'Version')}.tar.gz"


def test_package_accepts_any_revision_of_this_valgrind_and_no_other_release(package):
    limits = re.findall(r"\bvalgrind \((\S+) (\S+)\)", field(package, "Depends"))

    def accepts(version):
        compare = ["dpkg", "--compare-versions", version]
        return all(sh(package.parent, *compare, *limit, status=None).status == 0 for limit in limits)

    current = sh(package.parent, "dpkg-query", "-W", "-f=${Version}", "valgrind").stdout
    series, patch = re.match(r"(.*?\d+\.\d+)\.(\d+)", current).groups()
    assert accepts(current) and accepts(f"{current}+deb99u1")
    assert not accepts(f"{series}.{int(patch) + 1}-1")
    assert not accepts(f"{series}.{patch}~rc1-1")


def test_package_runs_32_bit_programs(build, from_package, tmp_path):
    program = build("e2e/leak_kinds.c", "-m32", "-idirafter", "/usr/include/x86_64-linux-gnu")
    run = sh(tmp_path, "valgrind", "--tool=memlab", program, VALGRIND_LIB=from_package.valgrind_lib)
    assert run.log.record(1001).functions[0] == "calloc"
