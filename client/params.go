package client

import (
	"net/url"
	"strconv"
)

// params builds a query. Zero values are left out, so the daemon's defaults apply.
type params url.Values

func (p params) text(key, value string) params {
	if value != "" {
		p[key] = []string{value}
	}
	return p
}

func (p params) flag(key string, on bool) params {
	if !on {
		return p
	}
	return p.text(key, "true")
}

func (p params) number(key string, n int) params {
	if n == 0 {
		return p
	}
	return p.text(key, strconv.Itoa(n))
}

func (p params) values() url.Values { return url.Values(p) }
