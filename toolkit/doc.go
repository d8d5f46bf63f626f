// Package toolkit writes all of a Flow tool process except the function bodies.
//
// Register ordinary functions with [Func], or implement the interface that
// flint-toolgen generates from a listing. Then call [Main].
//
// A function's nil error is a success. [Failed], [NotRun] and [Unknown] give the
// other outcomes, and any other error or a panic is Unknown.
//
// # Types
//
// Values are exact: what does not fit the Go type is refused, never rounded.
//
//	Text        string
//	Bool        bool
//	Int         Int, or any Go integer
//	Decimal     Decimal
//	Bytes       []byte
//	Instant     Instant, or time.Time
//	Duration    Duration, or time.Duration
//	Unit        Unit
//	Option      a pointer; nil is None
//	List        a slice
//	Set         Set
//	Dict        a map, or Dict
//	Tuple       Tuple2 to Tuple4, an array, or a struct that embeds Tuple
//	Record      a struct
//	Enum        a struct that embeds Enum, or a string type that is Enumerated
//	@tool type  a struct that embeds Handle
//	json.Value  Raw, which is json.RawMessage
//
// A field is named by its flow tag, else its json tag, else its Go name in
// snake_case. Its doc tag is its description.
package toolkit
