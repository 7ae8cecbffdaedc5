package files

import "strings"

// CutOriginal takes --original from the start or the end of what follows /attach.
func CutOriginal(typed string) (path string, original bool) {
	const flag = " --original "
	padded := " " + strings.TrimSpace(typed) + " "
	path, original = strings.CutPrefix(padded, flag)
	if !original {
		path, original = strings.CutSuffix(padded, flag)
	}
	return strings.TrimSpace(path), original
}
