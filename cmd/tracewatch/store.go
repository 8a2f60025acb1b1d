package main

import (
	"errors"

	"tracewatch/trace"
)

func openStore(string) (trace.Results, error) { return nil, errors.ErrUnsupported }

func keepInStore(string, []byte, trace.Batch) error { return errors.ErrUnsupported }
