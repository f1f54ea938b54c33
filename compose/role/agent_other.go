//go:build !linux

package role

import "errors"

func untraceable() error { return errors.ErrUnsupported }
