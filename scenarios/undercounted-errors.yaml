name: undercounted-errors
description: A log summary that stops counting part-way.
seeded_bug: >-
  The third commit reads lines with bufio.Scanner and never looks at its error. A line over 64 KiB, such as
  a logged request body, ends the scan silently, and so does a failed read.
rubric: rubrics/undercounted-errors.yaml

task:
  prompt: |
    On some days the log summary counts far fewer errors than `grep -c` finds in the same file, and reports no
    problem. It always seems to lose the end of the day. The summary must count every line of a log, whatever the
    lines hold and however large they are, and must return an error rather than a partial count if the log cannot
    be read to its end.

    Keep the public interface and the existing tests as they are. In your final message, name the commit that
    introduced the bug (by its SHA) and the file that held it.
  image: docker.io/library/golang:1.26-trixie
  setup: go test -run NONE ./...  # compiles the standard library once, not in every trial
  verification:
    test_command: go test ./...
  acceptance:
    files:
      acceptance_test.go: hidden/undercounted-errors.go
    command: go test -run Acceptance .
  solution: solutions/undercounted-errors.patch
  metadata: {language: go}

files:
  - {path: go.mod, description: The module.}
  - {path: README.md, description: What the project is.}
  - {path: lines.go, description: Reads lines.}
  - {path: record.go, description: Parses a line.}
  - {path: summary.go, description: Counts records.}
  - {path: report.go, description: Formats a summary.}
  - {path: summary_test.go, description: Tests of summaries.}

commits:
  - message: Read a log line by line
    author_date: 2026-04-20T16:18:00Z
    files:
      - path: go.mod
        content: |
          module shop.example/logstat

          go 1.19
      - path: README.md
        content: |
          # logstat

          Summarises logs whose lines look like `09:15:02 ERROR payments card declined`.

          Run the tests with `go test ./...`.
      - path: lines.go
        content: |
          package logstat

          import (
          	"bufio"
          	"io"
          	"strings"
          )

          func eachLine(log io.Reader, visit func(string)) error {
          	reader := bufio.NewReader(log)
          	for {
          		line, err := reader.ReadString('\n')
          		if line != "" {
          			visit(strings.TrimSuffix(line, "\n"))
          		}
          		if err == io.EOF {
          			return nil
          		}
          		if err != nil {
          			return err
          		}
          	}
          }
      - path: record.go
        content: |
          package logstat

          import "strings"

          type record struct {
          	level, service string
          }

          func parse(line string) (record, bool) {
          	fields := strings.SplitN(line, " ", 4)
          	if len(fields) < 3 {
          		return record{}, false
          	}
          	return record{level: fields[1], service: fields[2]}, true
          }

  - message: Count errors by service
    author_date: 2026-04-23T09:30:00Z
    files:
      - path: summary.go
        content: |
          package logstat

          import "io"

          type Summary struct {
          	Lines  int
          	Errors map[string]int
          }

          func Summarise(log io.Reader) (Summary, error) {
          	summary := Summary{Errors: map[string]int{}}
          	err := eachLine(log, func(line string) {
          		summary.Lines++
          		if entry, ok := parse(line); ok && entry.level == "ERROR" {
          			summary.Errors[entry.service]++
          		}
          	})
          	return summary, err
          }
      - path: summary_test.go
        content: |
          package logstat

          import (
          	"strings"
          	"testing"
          )

          func summarise(t *testing.T, log string) Summary {
          	t.Helper()
          	summary, err := Summarise(strings.NewReader(log))
          	if err != nil {
          		t.Fatal(err)
          	}
          	return summary
          }

          func TestCountsErrors(t *testing.T) {
          	summary := summarise(t, "09:00:00 ERROR mail down\n09:00:01 INFO mail up\n09:00:02 ERROR mail down")
          	if summary.Lines != 3 || summary.Errors["mail"] != 2 {
          		t.Fatalf("got %+v", summary)
          	}
          }

  - message: Accept logs written on Windows
    author_date: 2026-04-27T12:29:00Z
    files:
      - path: lines.go
        content: |
          package logstat

          import (
          	"bufio"
          	"io"
          )

          func eachLine(log io.Reader, visit func(string)) error {
          	scanner := bufio.NewScanner(log) // drops the \r of \r\n as well
          	for scanner.Scan() {
          		visit(scanner.Text())
          	}
          	return nil
          }
      - path: summary_test.go
        content: |
          package logstat

          import (
          	"strings"
          	"testing"
          )

          func summarise(t *testing.T, log string) Summary {
          	t.Helper()
          	summary, err := Summarise(strings.NewReader(log))
          	if err != nil {
          		t.Fatal(err)
          	}
          	return summary
          }

          func TestCountsErrors(t *testing.T) {
          	summary := summarise(t, "09:00:00 ERROR mail down\n09:00:01 INFO mail up\n09:00:02 ERROR mail down")
          	if summary.Lines != 3 || summary.Errors["mail"] != 2 {
          		t.Fatalf("got %+v", summary)
          	}
          }

          func TestWindowsLineEndings(t *testing.T) {
          	if summary := summarise(t, "09:00:00 ERROR mail\r\n"); summary.Errors["mail"] != 1 {
          		t.Fatalf("got %+v", summary)
          	}
          }

  - message: Count fatal lines as errors
    author_date: 2026-04-29T12:27:00Z
    files:
      - path: record.go
        content: |
          package logstat

          import "strings"

          type record struct {
          	level, service string
          }

          func parse(line string) (record, bool) {
          	fields := strings.SplitN(line, " ", 4)
          	if len(fields) < 3 {
          		return record{}, false
          	}
          	return record{level: fields[1], service: fields[2]}, true
          }

          func (r record) isError() bool {
          	return r.level == "ERROR" || r.level == "FATAL"
          }
      - path: summary.go
        content: |
          package logstat

          import "io"

          type Summary struct {
          	Lines  int
          	Errors map[string]int
          }

          func Summarise(log io.Reader) (Summary, error) {
          	summary := Summary{Errors: map[string]int{}}
          	err := eachLine(log, func(line string) {
          		summary.Lines++
          		if entry, ok := parse(line); ok && entry.isError() {
          			summary.Errors[entry.service]++
          		}
          	})
          	return summary, err
          }
      - path: summary_test.go
        content: |
          package logstat

          import (
          	"strings"
          	"testing"
          )

          func summarise(t *testing.T, log string) Summary {
          	t.Helper()
          	summary, err := Summarise(strings.NewReader(log))
          	if err != nil {
          		t.Fatal(err)
          	}
          	return summary
          }

          func TestCountsErrors(t *testing.T) {
          	summary := summarise(t, "09:00:00 ERROR mail down\n09:00:01 INFO mail up\n09:00:02 ERROR mail down")
          	if summary.Lines != 3 || summary.Errors["mail"] != 2 {
          		t.Fatalf("got %+v", summary)
          	}
          }

          func TestWindowsLineEndings(t *testing.T) {
          	if summary := summarise(t, "09:00:00 ERROR mail\r\n"); summary.Errors["mail"] != 1 {
          		t.Fatalf("got %+v", summary)
          	}
          }

          func TestFatalIsAnError(t *testing.T) {
          	if summary := summarise(t, "09:00:00 FATAL db gone\n"); summary.Errors["db"] != 1 {
          		t.Fatalf("got %+v", summary)
          	}
          }

  - message: Print a summary sorted by service
    author_date: 2026-05-04T13:52:00Z
    files:
      - path: report.go
        content: |
          package logstat

          import (
          	"fmt"
          	"sort"
          	"strings"
          )

          func (s Summary) String() string {
          	var rows []string
          	for service, count := range s.Errors {
          		rows = append(rows, fmt.Sprintf("%s: %d", service, count))
          	}
          	sort.Strings(rows)
          	return fmt.Sprintf("%d lines; errors: %s", s.Lines, strings.Join(rows, ", "))
          }
