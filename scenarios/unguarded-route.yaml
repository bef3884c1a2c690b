name: unguarded-route
description: An admin page that anyone can open.
seeded_bug: >-
  The fourth commit makes Group append to its parent's slice of middleware without copying it. Once the
  fifth commit adds a third global middleware the slice has spare capacity, and sibling groups overwrite
  each other's last entry.
rubric: rubrics/unguarded-route.yaml

task:
  prompt: |
    In production, /admin/users answers without the admin token, and sends the public API's Cache-Control header.
    Nobody has touched the token check. A route must run exactly the middleware of its own group and of that
    group's ancestors, in order, however many middleware and groups there are and in whatever order the groups are
    made.

    Keep the public interface and the existing tests as they are. In your final message, name the commit that
    introduced the bug (by its SHA) and the file that held it.
  image: docker.io/library/golang:1.26-trixie
  setup: go test -run NONE ./...  # compiles the standard library once, not in every trial
  verification:
    test_command: go test ./...
  acceptance:
    files:
      acceptance_test.go: hidden/unguarded-route.go
    command: go test -run Acceptance .
  solution: solutions/unguarded-route.patch
  metadata: {language: go}

files:
  - {path: go.mod, description: The module.}
  - {path: README.md, description: What the project is.}
  - {path: router.go, description: Routes requests.}
  - {path: group.go, description: Groups of routes.}
  - {path: middleware.go, description: Middleware.}
  - {path: app.go, description: The application's routes.}
  - {path: router_test.go, description: Tests of routing.}

commits:
  - message: Route requests by path
    author_date: 2026-04-17T12:27:00Z
    files:
      - path: go.mod
        content: |
          module shop.example/web

          go 1.19
      - path: README.md
        content: |
          # web

          A small router, and the routes of the shop.

          Run the tests with `go test ./...`.
      - path: router.go
        content: |
          package web

          import "net/http"

          // Middleware wraps a handler.
          type Middleware func(http.Handler) http.Handler

          // Router sends each request to the handler for its exact path.
          type Router struct {
          	routes map[string]http.Handler
          }

          func NewRouter() *Router {
          	return &Router{routes: map[string]http.Handler{}}
          }

          func (r *Router) ServeHTTP(w http.ResponseWriter, req *http.Request) {
          	if handler, ok := r.routes[req.URL.Path]; ok {
          		handler.ServeHTTP(w, req)
          		return
          	}
          	http.NotFound(w, req)
          }
      - path: router_test.go
        content: |
          package web

          import (
          	"net/http"
          	"net/http/httptest"
          	"testing"
          )

          func get(handler http.Handler, path string) *httptest.ResponseRecorder {
          	response := httptest.NewRecorder()
          	handler.ServeHTTP(response, httptest.NewRequest("GET", path, nil))
          	return response
          }

          func TestUnknownPath(t *testing.T) {
          	if code := get(NewRouter(), "/nowhere").Code; code != 404 {
          		t.Fatalf("got %d", code)
          	}
          }

  - message: Group routes under shared middleware
    author_date: 2026-04-20T11:13:00Z
    files:
      - path: group.go
        content: |
          package web

          import "net/http"

          // Group is a path prefix and the middleware of every route under it.
          type Group struct {
          	router *Router
          	prefix string
          	chain  []Middleware
          }

          func (r *Router) Root() *Group {
          	return &Group{router: r}
          }

          // Use adds middleware for the routes and groups that are added afterwards.
          func (g *Group) Use(middleware Middleware) {
          	g.chain = append(g.chain, middleware)
          }

          func (g *Group) Group(prefix string, extra ...Middleware) *Group {
          	child := &Group{router: g.router, prefix: g.prefix + prefix}
          	for _, middleware := range g.chain {
          		child.Use(middleware)
          	}
          	for _, middleware := range extra {
          		child.Use(middleware)
          	}
          	return child
          }

          func (g *Group) Handle(path string, handle http.HandlerFunc) {
          	var handler http.Handler = handle
          	for i := len(g.chain) - 1; i >= 0; i-- {
          		handler = g.chain[i](handler)
          	}
          	g.router.routes[g.prefix+path] = handler
          }
      - path: middleware.go
        content: |
          package web

          import (
          	"crypto/subtle"
          	"net/http"
          )

          func Header(name, value string) Middleware {
          	return func(next http.Handler) http.Handler {
          		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
          			w.Header().Add(name, value)
          			next.ServeHTTP(w, req)
          		})
          	}
          }

          func RequireToken(token string) Middleware {
          	return func(next http.Handler) http.Handler {
          		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
          			if subtle.ConstantTimeCompare([]byte(req.Header.Get("X-Token")), []byte(token)) != 1 {
          				http.Error(w, "forbidden", http.StatusForbidden)
          				return
          			}
          			next.ServeHTTP(w, req)
          		})
          	}
          }
      - path: router_test.go
        content: |
          package web

          import (
          	"net/http"
          	"net/http/httptest"
          	"testing"
          )

          func get(handler http.Handler, path string) *httptest.ResponseRecorder {
          	response := httptest.NewRecorder()
          	handler.ServeHTTP(response, httptest.NewRequest("GET", path, nil))
          	return response
          }

          func TestUnknownPath(t *testing.T) {
          	if code := get(NewRouter(), "/nowhere").Code; code != 404 {
          		t.Fatalf("got %d", code)
          	}
          }

          func TestGroupMiddlewareStaysInItsGroup(t *testing.T) {
          	router := NewRouter()
          	root := router.Root()
          	root.Group("/admin", RequireToken("secret")).Handle("/users", func(http.ResponseWriter, *http.Request) {})
          	root.Handle("/health", func(http.ResponseWriter, *http.Request) {})
          	if admin, health := get(router, "/admin/users").Code, get(router, "/health").Code; admin != 403 || health != 200 {
          		t.Fatalf("got %d and %d", admin, health)
          	}
          }

  - message: Add the shop's routes
    author_date: 2026-04-27T16:28:00Z
    files:
      - path: app.go
        content: |
          package web

          import (
          	"fmt"
          	"net/http"
          )

          func NewApp(adminToken string) http.Handler {
          	router := NewRouter()
          	root := router.Root()
          	root.Use(Header("X-Content-Type-Options", "nosniff"))
          	root.Use(Header("X-Frame-Options", "DENY"))

          	admin := root.Group("/admin", RequireToken(adminToken))
          	api := root.Group("/api", Header("Cache-Control", "max-age=60"))

          	admin.Handle("/users", text("users"))
          	api.Handle("/products", text("products"))
          	return router
          }

          func text(body string) http.HandlerFunc {
          	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
          }
      - path: router_test.go
        content: |
          package web

          import (
          	"net/http"
          	"net/http/httptest"
          	"testing"
          )

          func get(handler http.Handler, path string) *httptest.ResponseRecorder {
          	response := httptest.NewRecorder()
          	handler.ServeHTTP(response, httptest.NewRequest("GET", path, nil))
          	return response
          }

          func TestUnknownPath(t *testing.T) {
          	if code := get(NewRouter(), "/nowhere").Code; code != 404 {
          		t.Fatalf("got %d", code)
          	}
          }

          func TestGroupMiddlewareStaysInItsGroup(t *testing.T) {
          	router := NewRouter()
          	root := router.Root()
          	root.Group("/admin", RequireToken("secret")).Handle("/users", func(http.ResponseWriter, *http.Request) {})
          	root.Handle("/health", func(http.ResponseWriter, *http.Request) {})
          	if admin, health := get(router, "/admin/users").Code, get(router, "/health").Code; admin != 403 || health != 200 {
          		t.Fatalf("got %d and %d", admin, health)
          	}
          }

          func TestProducts(t *testing.T) {
          	if body := get(NewApp("secret"), "/api/products").Body.String(); body != "products" {
          		t.Fatalf("got %q", body)
          	}
          }

  - message: Simplify the making of groups
    author_date: 2026-04-29T15:01:00Z
    files:
      - path: group.go
        content: |
          package web

          import "net/http"

          // Group is a path prefix and the middleware of every route under it.
          type Group struct {
          	router *Router
          	prefix string
          	chain  []Middleware
          }

          func (r *Router) Root() *Group {
          	return &Group{router: r}
          }

          // Use adds middleware for the routes and groups that are added afterwards.
          func (g *Group) Use(middleware Middleware) {
          	g.chain = append(g.chain, middleware)
          }

          func (g *Group) Group(prefix string, extra ...Middleware) *Group {
          	return &Group{router: g.router, prefix: g.prefix + prefix, chain: append(g.chain, extra...)}
          }

          func (g *Group) Handle(path string, handle http.HandlerFunc) {
          	var handler http.Handler = handle
          	for i := len(g.chain) - 1; i >= 0; i-- {
          		handler = g.chain[i](handler)
          	}
          	g.router.routes[g.prefix+path] = handler
          }

  - message: Send a referrer policy
    author_date: 2026-05-04T16:39:00Z
    files:
      - path: app.go
        content: |
          package web

          import (
          	"fmt"
          	"net/http"
          )

          func NewApp(adminToken string) http.Handler {
          	router := NewRouter()
          	root := router.Root()
          	root.Use(Header("X-Content-Type-Options", "nosniff"))
          	root.Use(Header("X-Frame-Options", "DENY"))
          	root.Use(Header("Referrer-Policy", "same-origin"))

          	admin := root.Group("/admin", RequireToken(adminToken))
          	api := root.Group("/api", Header("Cache-Control", "max-age=60"))

          	admin.Handle("/users", text("users"))
          	api.Handle("/products", text("products"))
          	return router
          }

          func text(body string) http.HandlerFunc {
          	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
          }

  - message: Add a health check
    author_date: 2026-05-11T16:52:00Z
    files:
      - path: app.go
        content: |
          package web

          import (
          	"fmt"
          	"net/http"
          )

          func NewApp(adminToken string) http.Handler {
          	router := NewRouter()
          	root := router.Root()
          	root.Use(Header("X-Content-Type-Options", "nosniff"))
          	root.Use(Header("X-Frame-Options", "DENY"))
          	root.Use(Header("Referrer-Policy", "same-origin"))

          	admin := root.Group("/admin", RequireToken(adminToken))
          	api := root.Group("/api", Header("Cache-Control", "max-age=60"))

          	admin.Handle("/users", text("users"))
          	api.Handle("/products", text("products"))
          	root.Handle("/health", text("ok"))
          	return router
          }

          func text(body string) http.HandlerFunc {
          	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
          }
