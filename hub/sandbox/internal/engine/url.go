package engine

import "github.com/dop251/goja"

func (w *world) parseURL(goja.FunctionCall) goja.Value { return goja.Null() }
