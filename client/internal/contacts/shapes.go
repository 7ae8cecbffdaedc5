package contacts

import lru "github.com/hashicorp/golang-lru/v2"

var knownShapes, _ = lru.New[string, []string](8192) // fails only without a size

// Shapes is for comparing many names at once: two look alike exactly if they share a shape.
// The result must not be changed.
func Shapes(name string) []string {
	list, ok := knownShapes.Get(name)
	if !ok {
		list = shapes(name)
		knownShapes.Add(name, list)
	}
	return list
}
