package gitfile

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileBytes leaves room for some two hundred requests of the largest size.
const maxFileBytes = 64 << 20

// File is a YAML file as its documents.
type File struct {
	Path      string
	Documents []Document
	crlf      bool
}

var separator = regexp.MustCompile(`^---\s*(#.*\s*)?$`)

// Read splits a file into documents as kubectl does. It takes CRLF, and UTF-8 or
// UTF-16 with a byte order mark, which is what PowerShell's ">" writes.
func Read(path string, r io.Reader) (*File, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is over %d MiB; split it, as export --dir does", path, maxFileBytes>>20)
	}
	text := strings.ReplaceAll(string(data), "\r\n", "\n")
	if !strings.HasSuffix(text, "\n") {
		text += "\n" // kubectl and Flux add it too, and the code's last newline depends on it
	}
	file := &File{Path: path, crlf: strings.Contains(string(data), "\r\n")}
	next, start, end, number := Document{Path: path, Line: 1}, 0, 0, 0
	for line := range strings.Lines(text) {
		number++
		if strings.HasPrefix(line, "---") && separator.MatchString(line) {
			next.Text = text[start:end]
			file.Documents = append(file.Documents, next)
			next, start = Document{Path: path, Line: number + 1}, end+len(line)
			if strings.Contains(line, "#") {
				next.separator = line
			}
		}
		end += len(line)
	}
	next.Text = text[start:]
	file.Documents = append(file.Documents, next)
	return file, nil
}

func open(path string) (*File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Read(path, f)
}

// Walk visits each path that is a file, the YAML and JSON files under each folder, and stdin for "-".
func Walk(paths []string, stdin io.Reader, visit func(*File) error) error {
	handle := func(file *File, err error) error {
		if err != nil {
			return err
		}
		return visit(file)
	}
	inFolder := func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			return handle(open(path))
		}
		return nil
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case path == "-":
			err = handle(Read("stdin", stdin))
		case err == nil && info.IsDir():
			// The separator makes the walk follow a folder that is a link.
			err = filepath.WalkDir(path+string(filepath.Separator), inFolder)
		default:
			err = handle(open(path))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// save replaces the file in one step, so that an interrupted export loses no decision.
func (f *File) save() error {
	var out strings.Builder
	for i, document := range f.Documents {
		if i > 0 || document.separator != "" {
			out.WriteString(cmp.Or(document.separator, "---\n"))
		}
		out.WriteString(document.Text)
	}
	text := out.String()
	if f.crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	temporary := f.Path + ".tmp"
	defer os.Remove(temporary)
	if err := os.WriteFile(temporary, []byte(text), 0o666); err != nil {
		return err
	}
	return os.Rename(temporary, f.Path)
}
