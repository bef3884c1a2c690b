#!/bin/sh
# Write the overlay through which `go test` compiles the canary into each package that has tests.
hooks=${0%/*}
. "$hooks/../settings.sh"
[ ! -s "$hooks/canary/overlay.json" ] || exit 0
mkdir -p "$hooks/canary"

find "$agentcompat_root" -mindepth 1 \( -name '[._]*' -o -name '*@v*' -o -name node_modules -o -name vendor -o -name testdata \) -prune \
    -o -type f -name '*_test.go' -print |
    OUT=$hooks/canary NAME=$agentcompat_canary awk '
    function quoted(text) { gsub(/[\\"]/, "\\\\&", text); return "\"" text "\"" }
    {
        # Copy the package and build constraints from a test file, preferring one with no constraints.
        header = ""; constrained = 0; package = ""
        while (package == "" && (getline line < $0) > 0) {
            sub(/^\357\273\277/, "", line)
            if (line ~ /^\/\/(go:| \+)build /) { header = header line "\n"; constrained = 1 }
            if (line ~ /^package [^ ]+[ \t\r]*($|\/\/|\/\*|;)/) { split(line, words, /[ \t\r;]+/); package = words[2] }
        }
        close($0)
        folder = $0; sub(/\/[^\/]*$/, "", folder)
        if (package != "" && (!(folder in source) || !constrained)) {
            source[folder] = header "\npackage " package
            target[folder] = folder "/" ENVIRON["NAME"] substr($0, length(folder) + 2)
        }
    }
    END {
        printf "{\"Replace\": {"
        for (folder in source) {
            file = ENVIRON["OUT"] "/" ++count ".go"
            printf "%s\n\nimport (\n\tos_ \"os\"\n\t\"testing\"\n)\n\n", source[folder] > file
            printf "func TestZ%s(t *testing.T) {\n", ENVIRON["NAME"] > file
            printf "\tif os_.Getenv(\"%s\") != \"\" {\n\t\tt.Errorf(\"got 1, want 2\")\n\t}\n}\n", ENVIRON["NAME"] > file
            close(file)
            printf "%s%s: %s", (count > 1 ? ", " : ""), quoted(target[folder]), quoted(file)
        }
        print "}}"
    }' >"$hooks/canary/overlay.$$" && mv "$hooks/canary/overlay.$$" "$hooks/canary/overlay.json"
