package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/flint-operator/flint-operator/client"
)

// flintd is the daemon that the cluster manages.
type flintd struct {
	URL, Token string
	StandIn    bool
}

// chosenFlintd returns the user's own daemon if the environment names one, and else asks for the stand-in.
// FLINTD_URL alone names none, because a shell keeps it from an earlier .dev/env.
func chosenFlintd(ctx context.Context) (flintd, error) {
	url, tokenFile := os.Getenv("FLINTD_URL"), os.Getenv("FLINTD_TOKEN_FILE")
	if tokenFile == "" {
		return flintd{StandIn: true}, nil
	}
	if url == "" {
		return flintd{}, errors.New("FLINTD_TOKEN_FILE is set and FLINTD_URL is not; set both for your own flintd, or neither for the stand-in")
	}
	token, err := client.TokenFile(tokenFile)(ctx)
	if err != nil {
		return flintd{}, fmt.Errorf("FLINTD_TOKEN_FILE: %w", err)
	}
	return flintd{URL: url, Token: token}, nil
}

func (d flintd) client() (*client.Client, error) { return client.New(d.URL, d.Token) }

// check asks the daemon for its status, so that a wrong URL or token stops dev-up before anything starts.
func (d flintd) check(ctx context.Context) error {
	c, err := d.client()
	if err == nil {
		defer c.Close()
		_, err = c.Status(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot use the flintd in FLINTD_URL and FLINTD_TOKEN_FILE: %w", err)
	}
	return nil
}

func (d flintd) String() string {
	if d.StandIn {
		return "a stand-in for flintd"
	}
	return "your flintd"
}
