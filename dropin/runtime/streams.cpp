// Streams, their capture, and events.
#include "dropin/runtime/call.h"

using namespace ptxrun::runtime;

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return forward(cuStreamCreate, stream, cudaStreamDefault); }

cudaError_t cudaEventCreate(cudaEvent_t* event) { return forward(cuEventCreate, event, cudaEventDefault); }

PTXRUN_FORWARD(cudaStreamCreateWithFlags, cuStreamCreate);
PTXRUN_FORWARD(cudaStreamCreateWithPriority, cuStreamCreateWithPriority);
PTXRUN_FORWARD(cudaStreamDestroy, cuStreamDestroy);
PTXRUN_FORWARD(cudaStreamGetDevice, cuStreamGetDevice);
PTXRUN_FORWARD(cudaStreamGetFlags, cuStreamGetFlags);
PTXRUN_FORWARD(cudaStreamGetId, cuStreamGetId);
PTXRUN_FORWARD(cudaStreamGetPriority, cuStreamGetPriority);
PTXRUN_FORWARD(cudaStreamGetAttribute, cuStreamGetAttribute);
PTXRUN_FORWARD(cudaStreamSetAttribute, cuStreamSetAttribute);
PTXRUN_FORWARD(cudaStreamCopyAttributes, cuStreamCopyAttributes);
PTXRUN_FORWARD(cudaStreamQuery, cuStreamQuery);
PTXRUN_FORWARD(cudaStreamSynchronize, cuStreamSynchronize);
PTXRUN_FORWARD(cudaStreamWaitEvent, cuStreamWaitEvent);
PTXRUN_FORWARD(cudaStreamAttachMemAsync, cuStreamAttachMemAsync);
PTXRUN_FORWARD(cudaStreamAddCallback, cuStreamAddCallback);
PTXRUN_FORWARD(cudaLaunchHostFunc, cuLaunchHostFunc);

PTXRUN_FORWARD(cudaStreamBeginCapture, cuStreamBeginCapture);
PTXRUN_FORWARD(cudaStreamBeginCaptureToGraph, cuStreamBeginCaptureToGraph);
PTXRUN_FORWARD(cudaStreamEndCapture, cuStreamEndCapture);
PTXRUN_FORWARD(cudaStreamIsCapturing, cuStreamIsCapturing);
PTXRUN_FORWARD(cudaThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode);

PTXRUN_FORWARD(cudaEventCreateWithFlags, cuEventCreate);
PTXRUN_FORWARD(cudaEventDestroy, cuEventDestroy);
PTXRUN_FORWARD(cudaEventRecord, cuEventRecord);
PTXRUN_FORWARD(cudaEventRecordWithFlags, cuEventRecordWithFlags);
PTXRUN_FORWARD(cudaEventQuery, cuEventQuery);
PTXRUN_FORWARD(cudaEventSynchronize, cuEventSynchronize);
PTXRUN_FORWARD(cudaEventElapsedTime, cuEventElapsedTime);
PTXRUN_FORWARD(cudaIpcGetEventHandle, cuIpcGetEventHandle);
PTXRUN_FORWARD(cudaIpcOpenEventHandle, cuIpcOpenEventHandle);
