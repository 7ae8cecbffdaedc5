package profile

// Len counts the records. It visits every page of the table, but decrypts nothing.
func (t Table[T]) Len(tx *Tx) int {
	if bucket := tx.bolt.Bucket([]byte(t)); bucket != nil {
		return bucket.Stats().KeyN
	}
	return 0
}
