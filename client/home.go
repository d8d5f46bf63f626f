package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// DefaultPort is where flintd listens unless it is told otherwise.
const DefaultPort = 3546

// FromHome returns a client of the daemon whose home is dir, or ~/.flintd if dir
// is empty. The daemon must be running. FromHome reads the port once, and the
// token for every request.
func FromHome(dir string, opts ...Option) (*Client, error) {
	if dir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, fmt.Errorf("cannot find ~/.flintd: %w; name the directory instead", err)
		}
		dir = filepath.Join(home, ".flintd")
	}
	port, err := readPort(filepath.Join(dir, "port"))
	if err != nil {
		return nil, err
	}
	token := TokenFile(filepath.Join(dir, "token"))
	if _, err := token(context.Background()); err != nil {
		return nil, fmt.Errorf("cannot read flintd's token, which it writes when it first starts: %w", err)
	}
	return New(fmt.Sprintf("http://127.0.0.1:%d", port), "", append([]Option{WithTokenSource(token)}, opts...)...)
}

func readPort(path string) (uint64, error) {
	text, err := readSmallFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		// Guessing DefaultPort would hand this daemon's token to whatever listens there.
		return 0, fmt.Errorf("%w; start flintd, which keeps that file while it runs", err)
	}
	if err != nil {
		return 0, fmt.Errorf("cannot read flintd's port: %w", err)
	}
	port, err := strconv.ParseUint(trimLine(text), 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%s does not hold a port from 1 to 65535; restart flintd to have it written again", path)
	}
	return port, nil
}
