package env

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

var variable = regexp.MustCompile(`\$(\$|[A-Za-z_]\w*|\{[^}]*\}?)`)

// Expand reads a path in a settings file: a leading ~ is the home folder, $NAME and ${NAME} are
// variables, and $$ is a dollar sign. A variable that is unset or empty is an error, and so is ~user.
func (e Env) Expand(path string) (_ string, err error) {
	first, _, _ := strings.Cut(filepath.ToSlash(path), "/")
	var home string
	if first == "~" {
		home, err = e.Path("~")
		path = path[1:]
	} else if strings.HasPrefix(first, "~") {
		return "", fmt.Errorf("only ~ alone stands for a home folder; write out %.40q", first)
	}
	path = variable.ReplaceAllStringFunc(path, func(match string) string {
		name := match[1:]
		if name == "$" {
			return name
		}
		if strings.HasSuffix(name, "}") {
			name = name[1 : len(name)-1]
		}
		if e.Get(name) == "" {
			err = fmt.Errorf("the variable %.40q is not set; for a dollar sign, write $$", match)
		}
		return e.Get(name)
	})
	if err != nil {
		return "", err
	}
	return home + path, nil
}
