package store_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// queryArgument says which argument of a call is SQL.
var queryArgument = map[string]int{"ExecContext": 1, "QueryContext": 1, "QueryRowContext": 1, "PrepareContext": 1, "Change": 1, "ExecAll": 1, "Texts": 2, "All": 3}

// unknown stands in a query for a part that only running the code would give.
const unknown = "\x00"

// query is SQL that a function in the source can send.
type query struct{ sql, place, function string }

// findQueries reads the product's source. It follows each call that takes SQL back
// through constants, variables and parameters to every text that can reach it.
func findQueries(root string) (queries []query) {
	files, packages := token.NewFileSet(), map[string]*source{}
	must(0, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name := must(filepath.Rel(root, path))
		switch {
		case err != nil:
			return err
		case entry.Name() == "node_modules" || slices.Contains([]string{".git", "web/ui", "internal/bench", "internal/testkit", "internal/store/storetest"}, name):
			return filepath.SkipDir
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			dir := filepath.Dir(name)
			if packages[dir] == nil {
				packages[dir] = &source{}
			}
			packages[dir].add(must(parser.ParseFile(files, path, nil, parser.SkipObjectResolution)))
		}
		return nil
	}))
	for dir, p := range packages {
		for _, c := range p.calls {
			if i, takesSQL := queryArgument[callee(c.CallExpr)]; takesSQL && i < len(c.Args) {
				for _, sql := range p.texts(c.Args[i], c.in) {
					queries = append(queries, query{sql, files.Position(c.Pos()).String(), dir + "." + c.in.Name.Name})
				}
			}
		}
	}
	return queries
}

// source is one package.
type source struct {
	globals []ast.Node
	calls   []call
	open    []string // names being followed, against cycles
}

type call struct {
	*ast.CallExpr
	in *ast.FuncDecl
}

func (p *source) add(file *ast.File) {
	for _, declared := range file.Decls {
		function, ok := declared.(*ast.FuncDecl)
		if !ok {
			p.globals = append(p.globals, declared)
			continue
		}
		for node := range ast.Preorder(function) {
			if c, ok := node.(*ast.CallExpr); ok {
				p.calls = append(p.calls, call{c, function})
			}
		}
	}
}

func callee(c *ast.CallExpr) string {
	switch f := c.Fun.(type) {
	case *ast.Ident:
		return f.Name
	case *ast.SelectorExpr:
		return f.Sel.Name
	}
	return ""
}

// texts returns every value that an expression in a function can have.
func (p *source) texts(e ast.Expr, in *ast.FuncDecl) (all []string) {
	switch e := e.(type) {
	case *ast.BasicLit:
		if text, err := strconv.Unquote(e.Value); err == nil {
			return []string{text}
		}
	case *ast.BinaryExpr:
		for _, left := range p.texts(e.X, in) {
			for _, right := range p.texts(e.Y, in) {
				all = append(all, left+right)
			}
		}
	case *ast.CompositeLit:
		for _, element := range e.Elts {
			all = append(all, p.texts(element, in)...)
		}
	case *ast.Ident:
		all = p.named(e.Name, in)
	}
	if len(all) == 0 {
		return []string{unknown}
	}
	return all
}

func (p *source) named(name string, in *ast.FuncDecl) (all []string) {
	id := fmt.Sprint(in.Pos(), name)
	if slices.Contains(p.open, id) {
		return nil
	}
	p.open = append(p.open, id)
	defer func() { p.open = p.open[:len(p.open)-1] }()
	var parameters []string
	for _, field := range in.Type.Params.List {
		for _, parameter := range field.Names {
			parameters = append(parameters, parameter.Name)
		}
	}
	if i := slices.Index(parameters, name); i >= 0 {
		for _, c := range p.calls {
			if callee(c.CallExpr) == in.Name.Name && i < len(c.Args) && len(c.Args) >= len(parameters)-1 {
				all = append(all, p.texts(c.Args[i], c.in)...)
			}
		}
		return all
	}
	if all = p.assigned(name, in, in); all == nil {
		all = p.assigned(name, in, p.globals...)
	}
	return all
}

func (p *source) assigned(name string, in *ast.FuncDecl, scopes ...ast.Node) (all []string) {
	is := func(e ast.Expr) bool { id, ok := e.(*ast.Ident); return ok && id.Name == name }
	for _, scope := range scopes {
		for node := range ast.Preorder(scope) {
			switch n := node.(type) {
			case *ast.ValueSpec:
				if i := slices.IndexFunc(n.Names, func(id *ast.Ident) bool { return is(id) }); i >= 0 && i < len(n.Values) {
					all = append(all, p.texts(n.Values[i], in)...)
				}
			case *ast.RangeStmt:
				if is(n.Value) {
					all = append(all, p.texts(n.X, in)...)
				}
			case *ast.AssignStmt:
				if i := slices.IndexFunc(n.Lhs, is); i >= 0 && n.Tok == token.ADD_ASSIGN {
					for _, before := range all {
						for _, more := range p.texts(n.Rhs[0], in) {
							all = append(all, before+more)
						}
					}
				} else if i >= 0 {
					all = append(all, p.texts(n.Rhs[min(i, len(n.Rhs)-1)], in)...)
				}
			}
		}
	}
	return all
}
