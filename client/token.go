package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// maxFileBytes bounds a token or port file. Node refuses longer headers anyway.
const maxFileBytes = 16 << 10

// TokenSource returns the token for one request. It must be safe for concurrent use.
type TokenSource func(ctx context.Context) (string, error)

// TokenFile returns a source that reads path for every request, so a rotated
// token takes effect at once.
func TokenFile(path string) TokenSource {
	return func(context.Context) (string, error) {
		token, err := readSmallFile(path)
		if err != nil {
			return "", err
		}
		if token, err = cleanToken(token); err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
		return token, nil
	}
}

func readSmallFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return "", fmt.Errorf("%s is over %d bytes; it should hold one short line", path, maxFileBytes)
	}
	return string(text), err
}

func trimLine(text string) string {
	return strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
}

func cleanToken(token string) (string, error) {
	token = trimLine(token)
	if token == "" {
		return "", errors.New("the token is empty; flintd keeps its own in ~/.flintd/token")
	}
	for i := range len(token) {
		if token[i] <= ' ' || token[i] > '~' {
			return "", fmt.Errorf("the token has a space, line break or non-ASCII character at byte %d; "+
				"give the token alone, on one line, saved as UTF-8", i+1)
		}
	}
	return token, nil
}
