package config_test

import (
	"strings"
	"testing"

	"shop.example/config"
)

func TestAcceptanceValidTLSLoads(t *testing.T) {
	loaded, err := config.Load([]byte(`{"port": 443, "tls": {"cert": "site.crt", "key": "site.key"}}`))
	if err != nil || loaded.TLS.Key != "site.key" {
		t.Fatalf("got %v, %v", loaded, err)
	}
}

func TestAcceptanceInvalidConfigurationsSayWhy(t *testing.T) {
	for data, words := range map[string][]string{
		`{"tls": {}}`:                  {"tls.cert", "tls.key"},
		`{"tls": {"key": "site.key"}}`: {"tls.cert"},
		`{"tls": {"cert": "site.crt", "key": "site.key"}, "timeouts": {"read": -1}}`: {"timeouts"},
	} {
		_, err := config.Load([]byte(data))
		for _, word := range words {
			if err == nil || !strings.Contains(err.Error(), word) {
				t.Errorf("%s: want an error about %s, got %v", data, word, err)
			}
		}
	}
}
