package web_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"shop.example/web"
)

func acceptanceGet(handler http.Handler, path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest("GET", path, nil))
	return response
}

func TestAcceptanceAdminNeedsTheToken(t *testing.T) {
	response := acceptanceGet(web.NewApp("secret"), "/admin/users")
	if cache := response.Header().Get("Cache-Control"); response.Code != 403 || cache != "" {
		t.Fatalf("got %d with Cache-Control %q", response.Code, cache)
	}
}

func TestAcceptanceEachRouteRunsItsOwnMiddleware(t *testing.T) {
	for shared := 0; shared < 10; shared++ {
		router := web.NewRouter()
		root := router.Root()
		for i := 0; i < shared; i++ {
			root.Use(web.Header("Ran", "r"))
		}
		groups := map[string]*web.Group{}
		groups["a"] = root.Group("/a", web.Header("Ran", "a"))
		groups["b"] = root.Group("/b", web.Header("Ran", "b"))
		groups["c"], groups["d"] = root.Group("/c"), root.Group("/d")
		groups["c"].Use(web.Header("Ran", "c"))
		groups["d"].Use(web.Header("Ran", "d"))
		for name, group := range groups {
			group.Handle("", func(http.ResponseWriter, *http.Request) {})
			ran := strings.Join(acceptanceGet(router, "/"+name).Header().Values("Ran"), "")
			if want := strings.Repeat("r", shared) + name; ran != want {
				t.Errorf("/%s ran %q, want %q", name, ran, want)
			}
		}
	}
}
