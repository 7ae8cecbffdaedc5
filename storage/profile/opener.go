package profile

// Opener opens what [Store.Seal] has sealed.
type Opener struct{ keys *Store }

// Opener reads only the key file, so it works while the store is damaged or open in another process.
func (a *Access) Opener() (Opener, error) {
	file, err := readKeyFile(a.dir)
	if err != nil {
		return Opener{}, err
	}
	keys, err := file.unwrap(a.key)
	if err != nil {
		return Opener{}, ErrAccessEnded
	}
	o := Opener{&Store{}}
	return o, damaged(o.keys.load(keys))
}

// Open is [Store.Open].
func (o Opener) Open(place, sealed []byte) ([]byte, error) { return o.keys.Open(place, sealed) }
