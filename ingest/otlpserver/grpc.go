package otlpserver

import (
	"context"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	_ "google.golang.org/grpc/encoding/gzip" // The Collector's default.
	"google.golang.org/grpc/status"

	"tracewatch/ingest/source"
)

func (s *Server) grpcServer() *grpc.Server {
	server := grpc.NewServer(grpc.MaxRecvMsgSize(source.MaxMessageBytes))
	ptraceotlp.RegisterGRPCServer(server, &traceService{server: s})
	plogotlp.RegisterGRPCServer(server, &logService{server: s})
	return server
}

type traceService struct {
	ptraceotlp.UnimplementedGRPCServer
	server *Server
}

func (t *traceService) Export(_ context.Context, request ptraceotlp.ExportRequest) (ptraceotlp.ExportResponse, error) {
	return ptraceotlp.NewExportResponse(), t.server.exportOverGRPC(request.MarshalProto())
}

type logService struct {
	plogotlp.UnimplementedGRPCServer
	server *Server
}

func (l *logService) Export(_ context.Context, request plogotlp.ExportRequest) (plogotlp.ExportResponse, error) {
	return plogotlp.NewExportResponse(), l.server.exportOverGRPC(request.MarshalProto())
}

func (s *Server) exportOverGRPC(request []byte, err error) error {
	if err != nil {
		return status.Error(codes.InvalidArgument, err.Error())
	}
	if err := s.keep(request); err != nil {
		return status.Error(codes.Unavailable, err.Error())
	}
	return nil
}
