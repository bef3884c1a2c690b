name: phantom-error
description: A valid configuration that is refused for no reason.
seeded_bug: >-
  The sixth commit makes TLS.Validate return its *Problems as an error. With no problems that is a nil
  pointer inside a non-nil interface, so every configuration with a tls section is refused with an empty
  message.
rubric: rubrics/phantom-error.yaml

task:
  prompt: |
    The server refuses to start in production with "invalid configuration: " and nothing after the colon, although
    nobody has changed the file and development is fine. Load must accept every valid configuration, and must still
    refuse an invalid one with a message that says what is wrong, naming every missing TLS file at once.

    Keep the public interface and the existing tests as they are. In your final message, name the commit that
    introduced the bug (by its SHA) and the file that held it.
  image: docker.io/library/golang:1.26-trixie
  setup: go test -run NONE ./...  # compiles the standard library once, not in every trial
  verification:
    test_command: go test ./...
  acceptance:
    files:
      acceptance_test.go: hidden/phantom-error.go
    command: go test -run Acceptance .
  solution: solutions/phantom-error.patch
  metadata: {language: go}

files:
  - {path: go.mod, description: The module.}
  - {path: README.md, description: What the project is.}
  - {path: config.go, description: Loads the configuration.}
  - {path: tls.go, description: The tls section.}
  - {path: problems.go, description: A list of problems.}
  - {path: timeouts.go, description: The timeouts section.}
  - {path: config_test.go, description: Tests of loading.}

commits:
  - message: Load the configuration from JSON
    author_date: 2026-02-23T15:50:00Z
    files:
      - path: go.mod
        content: |
          module shop.example/config

          go 1.19
      - path: README.md
        content: |
          # config

          Loads and checks the server's configuration.

          Run the tests with `go test ./...`.
      - path: config.go
        content: |
          package config

          import (
          	"encoding/json"
          	"fmt"
          )

          type Config struct {
          	Port int `json:"port"`
          }

          func Load(data []byte) (*Config, error) {
          	config := &Config{Port: 8080}
          	if err := json.Unmarshal(data, config); err != nil {
          		return nil, fmt.Errorf("invalid configuration: %w", err)
          	}
          	if err := config.validate(); err != nil {
          		return nil, fmt.Errorf("invalid configuration: %w", err)
          	}
          	return config, nil
          }

          func (c *Config) validate() error {
          	if c.Port < 1 || c.Port > 65535 {
          		return fmt.Errorf("port %d is out of range", c.Port)
          	}
          	return nil
          }
      - path: config_test.go
        content: |
          package config

          import (
          	"strings"
          	"testing"
          )

          func refused(t *testing.T, data string, words ...string) {
          	t.Helper()
          	_, err := Load([]byte(data))
          	for _, word := range words {
          		if err == nil || !strings.Contains(err.Error(), word) {
          			t.Fatalf("want an error about %s, got %v", word, err)
          		}
          	}
          }

          func TestDefaultPort(t *testing.T) {
          	if config, err := Load([]byte(`{}`)); err != nil || config.Port != 8080 {
          		t.Fatalf("got %v, %v", config, err)
          	}
          }

          func TestPortOutOfRange(t *testing.T) {
          	refused(t, `{"port": 70000}`, "port")
          }

  - message: Add a section for TLS
    author_date: 2026-02-24T16:16:00Z
    files:
      - path: tls.go
        content: |
          package config

          import "errors"

          type TLS struct {
          	Cert string `json:"cert"`
          	Key  string `json:"key"`
          }

          func (t *TLS) Validate() error {
          	if t.Cert == "" {
          		return errors.New("tls.cert is missing")
          	}
          	if t.Key == "" {
          		return errors.New("tls.key is missing")
          	}
          	return nil
          }
      - path: config.go
        content: |
          package config

          import (
          	"encoding/json"
          	"fmt"
          )

          type Config struct {
          	Port int  `json:"port"`
          	TLS  *TLS `json:"tls"`
          }

          func Load(data []byte) (*Config, error) {
          	config := &Config{Port: 8080}
          	if err := json.Unmarshal(data, config); err != nil {
          		return nil, fmt.Errorf("invalid configuration: %w", err)
          	}
          	if err := config.validate(); err != nil {
          		return nil, fmt.Errorf("invalid configuration: %w", err)
          	}
          	return config, nil
          }

          func (c *Config) validate() error {
          	if c.Port < 1 || c.Port > 65535 {
          		return fmt.Errorf("port %d is out of range", c.Port)
          	}
          	if c.TLS != nil {
          		return c.TLS.Validate()
          	}
          	return nil
          }
      - path: config_test.go
        content: |
          package config

          import (
          	"strings"
          	"testing"
          )

          func refused(t *testing.T, data string, words ...string) {
          	t.Helper()
          	_, err := Load([]byte(data))
          	for _, word := range words {
          		if err == nil || !strings.Contains(err.Error(), word) {
          			t.Fatalf("want an error about %s, got %v", word, err)
          		}
          	}
          }

          func TestDefaultPort(t *testing.T) {
          	if config, err := Load([]byte(`{}`)); err != nil || config.Port != 8080 {
          		t.Fatalf("got %v, %v", config, err)
          	}
          }

          func TestPortOutOfRange(t *testing.T) {
          	refused(t, `{"port": 70000}`, "port")
          }

          func TestMissingKey(t *testing.T) {
          	refused(t, `{"tls": {"cert": "site.crt"}}`, "tls.key")
          }

  - message: Report both missing files at once
    author_date: 2026-02-27T15:28:00Z
    files:
      - path: tls.go
        content: |
          package config

          import (
          	"errors"
          	"strings"
          )

          type TLS struct {
          	Cert string `json:"cert"`
          	Key  string `json:"key"`
          }

          func (t *TLS) Validate() error {
          	var missing []string
          	if t.Cert == "" {
          		missing = append(missing, "tls.cert is missing")
          	}
          	if t.Key == "" {
          		missing = append(missing, "tls.key is missing")
          	}
          	if len(missing) > 0 {
          		return errors.New(strings.Join(missing, "; "))
          	}
          	return nil
          }
      - path: config_test.go
        content: |
          package config

          import (
          	"strings"
          	"testing"
          )

          func refused(t *testing.T, data string, words ...string) {
          	t.Helper()
          	_, err := Load([]byte(data))
          	for _, word := range words {
          		if err == nil || !strings.Contains(err.Error(), word) {
          			t.Fatalf("want an error about %s, got %v", word, err)
          		}
          	}
          }

          func TestDefaultPort(t *testing.T) {
          	if config, err := Load([]byte(`{}`)); err != nil || config.Port != 8080 {
          		t.Fatalf("got %v, %v", config, err)
          	}
          }

          func TestPortOutOfRange(t *testing.T) {
          	refused(t, `{"port": 70000}`, "port")
          }

          func TestMissingKey(t *testing.T) {
          	refused(t, `{"tls": {"cert": "site.crt"}}`, "tls.key")
          }

          func TestBothFilesMissing(t *testing.T) {
          	refused(t, `{"tls": {}}`, "tls.cert", "tls.key")
          }

  - message: Add a section for timeouts
    author_date: 2026-03-04T11:37:00Z
    files:
      - path: timeouts.go
        content: |
          package config

          import "errors"

          // Timeouts are in seconds. Zero means none.
          type Timeouts struct {
          	Read  int `json:"read"`
          	Write int `json:"write"`
          }

          func (t Timeouts) Validate() error {
          	if t.Read < 0 || t.Write < 0 {
          		return errors.New("timeouts cannot be negative")
          	}
          	return nil
          }
      - path: config.go
        content: |
          package config

          import (
          	"encoding/json"
          	"fmt"
          )

          type Config struct {
          	Port     int      `json:"port"`
          	TLS      *TLS     `json:"tls"`
          	Timeouts Timeouts `json:"timeouts"`
          }

          func Load(data []byte) (*Config, error) {
          	config := &Config{Port: 8080}
          	if err := json.Unmarshal(data, config); err != nil {
          		return nil, fmt.Errorf("invalid configuration: %w", err)
          	}
          	if err := config.validate(); err != nil {
          		return nil, fmt.Errorf("invalid configuration: %w", err)
          	}
          	return config, nil
          }

          func (c *Config) validate() error {
          	if c.Port < 1 || c.Port > 65535 {
          		return fmt.Errorf("port %d is out of range", c.Port)
          	}
          	if c.TLS != nil {
          		if err := c.TLS.Validate(); err != nil {
          			return err
          		}
          	}
          	return c.Timeouts.Validate()
          }
      - path: config_test.go
        content: |
          package config

          import (
          	"strings"
          	"testing"
          )

          func refused(t *testing.T, data string, words ...string) {
          	t.Helper()
          	_, err := Load([]byte(data))
          	for _, word := range words {
          		if err == nil || !strings.Contains(err.Error(), word) {
          			t.Fatalf("want an error about %s, got %v", word, err)
          		}
          	}
          }

          func TestDefaultPort(t *testing.T) {
          	if config, err := Load([]byte(`{}`)); err != nil || config.Port != 8080 {
          		t.Fatalf("got %v, %v", config, err)
          	}
          }

          func TestPortOutOfRange(t *testing.T) {
          	refused(t, `{"port": 70000}`, "port")
          }

          func TestMissingKey(t *testing.T) {
          	refused(t, `{"tls": {"cert": "site.crt"}}`, "tls.key")
          }

          func TestBothFilesMissing(t *testing.T) {
          	refused(t, `{"tls": {}}`, "tls.cert", "tls.key")
          }

          func TestNegativeTimeout(t *testing.T) {
          	refused(t, `{"timeouts": {"read": -1}}`, "timeouts")
          }

  - message: Add a list of problems that is an error
    author_date: 2026-03-05T13:38:00Z
    files:
      - path: problems.go
        content: |
          package config

          import "strings"

          // Problems is several errors in one. The nil value is an empty list.
          type Problems struct {
          	messages []string
          }

          func (p *Problems) Add(message string) *Problems {
          	if p == nil {
          		p = &Problems{}
          	}
          	p.messages = append(p.messages, message)
          	return p
          }

          func (p *Problems) Error() string {
          	if p == nil {
          		return ""
          	}
          	return strings.Join(p.messages, "; ")
          }

  - message: Use the list of problems for TLS
    author_date: 2026-03-09T11:48:00Z
    files:
      - path: tls.go
        content: |
          package config

          type TLS struct {
          	Cert string `json:"cert"`
          	Key  string `json:"key"`
          }

          func (t *TLS) Validate() error {
          	var problems *Problems
          	if t.Cert == "" {
          		problems = problems.Add("tls.cert is missing")
          	}
          	if t.Key == "" {
          		problems = problems.Add("tls.key is missing")
          	}
          	return problems
          }

  - message: Time out slow clients by default
    author_date: 2026-03-11T11:47:00Z
    files:
      - path: config.go
        content: |
          package config

          import (
          	"encoding/json"
          	"fmt"
          )

          type Config struct {
          	Port     int      `json:"port"`
          	TLS      *TLS     `json:"tls"`
          	Timeouts Timeouts `json:"timeouts"`
          }

          func Load(data []byte) (*Config, error) {
          	config := &Config{Port: 8080, Timeouts: Timeouts{Read: 30, Write: 30}}
          	if err := json.Unmarshal(data, config); err != nil {
          		return nil, fmt.Errorf("invalid configuration: %w", err)
          	}
          	if err := config.validate(); err != nil {
          		return nil, fmt.Errorf("invalid configuration: %w", err)
          	}
          	return config, nil
          }

          func (c *Config) validate() error {
          	if c.Port < 1 || c.Port > 65535 {
          		return fmt.Errorf("port %d is out of range", c.Port)
          	}
          	if c.TLS != nil {
          		if err := c.TLS.Validate(); err != nil {
          			return err
          		}
          	}
          	return c.Timeouts.Validate()
          }
