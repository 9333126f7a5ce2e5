"""The man page and the completions, through man and the shells themselves."""

import re

import pytest

from .installed import needs, output_of

ENV = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}

# Each gets the installed share folder and a line, and prints what Tab offers.
BASH = """
source "$1/bash-completion/completions/tablehaul"
IFS=' ' read -ra COMP_WORDS <<<"${2//=/ = }"
[[ $2 == *[\\ =] ]] && COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_tablehaul tablehaul "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
printf '%s\\n' "${COMPREPLY[@]}"
"""
FISH = """
source $argv[1]/fish/vendor_completions.d/tablehaul.fish
complete -C $argv[2] | cut -f 1 | sed 's/.*=//'
"""
# zsh completes only on a terminal, so this types into one, and notes what the completer adds.
ZSH = """
zmodload zsh/zpty
cat > .zshrc <<'END'
fpath=($SHARE/zsh/site-functions $fpath)
autoload -U compinit && compinit -u -D
compadd() {
  local -a found
  [[ ${@[(I)-[ADO]]} == 0 ]] && builtin compadd -O found "$@"
  (( $#found )) && print -l -- $found >> offered
  builtin compadd "$@"
}
finish() { zle complete-word; exit }
zle -N finish && bindkey '^I' finish
unsetopt auto_list
PS1=ready
END
touch offered
export SHARE=$1 ZDOTDIR=$PWD
zpty shell zsh -di
zpty -r shell ignored '*ready*'
zpty -wn shell "$2"$'\\t'
zpty -r shell > /dev/null
cat offered
"""
SHELLS = {"bash": ["bash", "-c", BASH, "-"], "zsh": ["zsh", "-fc", ZSH, "-"], "fish": ["fish", "-c", FISH]}


@pytest.fixture(params=[pytest.param(shell, marks=needs(shell)) for shell in SHELLS])
def offered(request, prefix, tmp_path):
    def complete(line):
        (tmp_path / "offered").unlink(missing_ok=True)
        env = ENV | {"HOME": str(tmp_path), "TERM": "xterm"}
        return set(
            output_of(
                *SHELLS[request.param], prefix / "share", f"tablehaul {line}", env=env, cwd=tmp_path
            ).split()
        )

    return complete


def verbs_of(installed):
    return re.findall(r"^  (\w+) ", installed("--help").text, re.MULTILINE)


def options_of(installed, verb):
    return set(re.findall(r"^ {2,10}(?:-h, +)?(--[\w-]+)", installed(verb, "--help").text, re.MULTILINE))


def test_shells_offer_each_verb_and_its_own_options(installed, offered):
    verbs = verbs_of(installed)
    assert {"copy", "doctor"} <= set(verbs) <= offered("")
    for verb in verbs:
        assert offered(f"{verb} --") == options_of(installed, verb), verb


def test_shells_offer_an_options_values(offered):
    assert offered("submit job.yaml --engine ") == {"slurm", "kubernetes"}
    assert offered("copy a b --in-header=y") == {"yes"}


@needs("man")
def test_the_man_page_has_every_verb_and_option(installed, prefix):
    page = output_of(
        "man", "--warnings", "-M", prefix / "share/man", "tablehaul", env=ENV | {"MANWIDTH": "200"}
    )
    for verb in verbs_of(installed):
        assert f"\n   {verb} " in page
        assert options_of(installed, verb) - {"--help"} <= set(
            re.findall(r"^ +(--[\w-]+)", page, re.MULTILINE)
        )
    assert r"\t, \n and 0x0102" in page
    assert "--query 'SELECT id, name FROM items'" in page
