package human

import (
	"bytes"
	"errors"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadFile reads a small text file as UTF-8, also one that Notepad saved with a
// byte-order mark or that PowerShell's > wrote in UTF-16.
func ReadFile(path string) ([]byte, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	return text, err
}

// TrimBOM drops the byte-order mark that Windows tools put before UTF-8 text.
func TrimBOM(text []byte) []byte {
	return bytes.TrimPrefix(text, []byte("\xef\xbb\xbf"))
}

// RefuseUTF16 is for JSON that holds messages. That is not converted, because a
// body is sent as the very bytes that were given.
func RefuseUTF16(text []byte) error {
	if bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")) {
		return errors.New("is UTF-16; save it as UTF-8, in PowerShell with Out-File -Encoding utf8")
	}
	return nil
}
